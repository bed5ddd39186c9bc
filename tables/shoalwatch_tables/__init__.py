"""Tables that people save, and tables that they open in a spreadsheet."""
