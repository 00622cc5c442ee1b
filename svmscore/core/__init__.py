"""What every other package uses: errors, notices and their codes, records, arrays, cores and processes."""
