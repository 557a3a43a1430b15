"""`gradewire demo`: a made-up chess site and bridge club, fed to the real service and shown as they move."""
