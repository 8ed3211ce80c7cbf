"""The import job: the options and the data have their say on what an importer read."""
