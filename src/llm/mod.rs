//! Talks to models: five wire formats behind one client.
