"""Rules with no I/O and no clock: lifecycle, receipts, cursors, paging and retention."""
