//! Distils logs and cuts long results down to what matters in them.
