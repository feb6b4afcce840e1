"""What a compound's team asks after its markers: similar drugs, indications, cut-offs and the lines to test."""
