//! Herdsman's controllers: watches, leases and carrying plans out.
