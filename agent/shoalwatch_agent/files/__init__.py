"""The files that users give and get: footage, tables of boxes and points, results and overlays."""
