//! Redraft's flow file: its checks, routing, templates and bound.
//!
//! [`Flow::load`] turns a file into a [`Flow`], or into all of its [`Problems`] at once. This crate
//! knows no model, network or clock, and is told about roles as plain data ([`RoleInfo`]).

mod aids;
mod bound;
mod budget;
mod check;
mod compile;
mod diagnostic;
pub mod draw;
mod fields;
mod flow;
mod inputs;
mod location;
mod read;
mod routing;
mod rules;
mod sending;
mod spec;
mod step;
mod suggest;
mod template;

pub use aids::{Knowledge, ToolAddress, ToolServer, ToolUse};
pub use budget::{Budget, BudgetError};
pub use diagnostic::{Code, Diagnostic, Problems, Severity};
pub use fields::{Fields, InputError};
pub use flow::{Flow, ModelEntry};
pub use location::Location;
pub use read::{Document, Place, Source};
pub use routing::{Edge, EdgeId, Limit, Max, Routing, StepId, Target, Turn, Turns};
pub use rules::{Check, Command, Failure, Findings};
pub use sending::{Email, Http, Message, Payload, Sending};
pub use spec::{Context, PriceSpec, json_schema};
pub use step::{Kind, Meaning, RoleInfo, RoleStep, SetKey, Step, SubFlow, without_items};
pub use suggest::did_you_mean;
pub use template::{
    Expression, Scope, Template, TemplateError, UrlTemplate, ValueTemplate, Variable,
};
