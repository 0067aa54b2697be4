"""What the commands do, from a file to a folder of results."""
