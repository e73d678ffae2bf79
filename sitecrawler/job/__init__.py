"""The job: its database, its folder and the files derived from them."""
