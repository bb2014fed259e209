"""Download and check the public data sets, and read the text files and tables that users provide."""
