//! Herdsman with a control plane and a simulated cloud on one laptop.
