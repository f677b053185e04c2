//! Herdsman's cloud providers, inventory and call budgets.
