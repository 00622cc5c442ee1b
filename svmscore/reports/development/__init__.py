"""The development report that `train --report` writes, with a module for each of its sections."""
