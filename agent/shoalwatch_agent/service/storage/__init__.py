"""What the device keeps on its disk, and the files that travel to and from it."""
