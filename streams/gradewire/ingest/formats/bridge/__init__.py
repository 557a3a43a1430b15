"""Files from bridge scoring programs: USEBIO and PBN."""
