//! What the commands' JSON has in common.

use std::fmt::Write as _;

use gantry_diag::{Result, is_control, print};
use serde_json::Value;

/// The version of the schema in `docs/inspect.schema.json`.
const SCHEMA_VERSION: u32 = 1;

/// Prints the object `document`, with the schema's version and the command's name added.
pub fn print_json(command: &str, mut document: Value) -> Result<()> {
    document["schema"] = SCHEMA_VERSION.into();
    document["command"] = command.into();
    // JSON needs only the C0 controls escaped, but terminals obey the others too.
    let mut text = String::new();
    for c in format!("{document:#}\n").chars() {
        match is_control(c) && c != '\n' {
            true => _ = write!(text, "\\u{:04x}", u32::from(c)),
            false => text.push(c),
        }
    }
    print(&text)
}

/// The object `fields`, with a symbol as it is and as its author wrote it.
pub fn named(symbol: &[u8], mut fields: Value) -> Value {
    fields["symbol"] = String::from_utf8_lossy(symbol).into();
    fields["name"] = gantry_diag::demangle(symbol).into();
    fields
}
