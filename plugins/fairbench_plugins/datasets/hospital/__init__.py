"""What the hospital sources share: reading large tables, the input window, labels and groups."""
