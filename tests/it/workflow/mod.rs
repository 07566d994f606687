//! Chat, planning and running, through the engine and the command line.
