//! Tests of the planners for machines and orphans, all on one small world that carries their plans out.

mod deadlines;
mod draining;
mod model;
mod nodes;
mod ownership;
mod rushes;
mod settling;
mod world;
