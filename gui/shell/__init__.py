"""The frame around the panels: menus, files, autosave, notices, the report and help."""
