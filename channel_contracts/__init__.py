"""One contract that every channel adapter passes, and for each platform a rig to run it on."""
