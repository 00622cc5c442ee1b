"""A result as a list of blocks, and the drawing of those in a terminal, a web page or a workbook."""
