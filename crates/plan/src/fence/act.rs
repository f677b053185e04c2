//! The kinds of destructive act.

/// A kind of destructive act, as a type, so that a clearance for one cannot pass for another.
pub trait Act {
    /// The same kind, as a value.
    const KIND: ActKind;
    /// The reason of the event that records it.
    const EVENT: &'static str;
}

macro_rules! acts {
    ($($(#[$doc:meta])* $name:ident: $event:literal,)*) => {
        /// The kinds of destructive act.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ActKind {
            $($(#[$doc])* $name,)*
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Eq, Hash)]
            pub enum $name {}

            impl Act for $name {
                const KIND: ActKind = ActKind::$name;
                const EVENT: &'static str = $event;
            }
        )*
    };
}

acts! {
    /// Ending a VM.
    Terminate: "TerminatingVm",
    /// Cordoning a Node and removing its pods.
    Drain: "DrainingNode",
    /// Giving up on a machine, so that its owner deletes it.
    Replace: "ReplacingMachine",
    /// Asking a server to shut down.
    PowerOff: "ShuttingDown",
    /// Rebooting or resetting a server, in whichever way.
    Reset: "Resetting",
    /// Writing to a server's disks.
    Wipe: "WritingDisks",
    /// Deleting a load balancer, network or placement group.
    Remove: "RemovingResource",
}
