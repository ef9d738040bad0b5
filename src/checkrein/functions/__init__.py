"""Makes a target out of plain functions, and does the locking, the comparison and the dry run for them."""
