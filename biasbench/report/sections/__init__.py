"""The sections of a report, with one module for each kind of model. `report.build` puts them in order."""
