"""The `render` job: pages as a pure function of the data folder."""
