"""Reading, writing and migrating the files in a data folder."""
