//! `gantry cache`: shows, trims and clears the cache.

use std::ffi::OsString;

use gantry_diag::{Result, error, print};
use gantry_jobs::{Store, parse_size};

pub const HELP: &str = "\
Shows, trims or clears the cache of device compiles and device links.

Usage: gantry cache [COMMAND]

Commands:
  show         Print where it is, and how large (the default)
  trim [SIZE]  Remove what was used longest ago, down to SIZE or the limit
  clear        Remove everything

Environment:
  GANTRY_CACHE        The directory, or 'off' (default: ~/.cache/gantry)
  GANTRY_CACHE_SIZE   The limit (default: 5G)

To learn why a job was not found there, give its command --explain.

Example:
  gantry cache trim 500M
";

pub fn run(args: Vec<OsString>) -> Result<()> {
    let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    if words.iter().any(|word| ["--help", "-h"].contains(word)) {
        return print(HELP);
    }
    let store = Store::from_environment()?;
    let change: &dyn Fn(&Store) -> Result<()> = match words[..] {
        [] | ["show"] => &|_| Ok(()),
        ["trim"] => &|store| store.trim(store.limit()).map(drop),
        ["trim", size] => &move |store| store.trim(parse_size(size)?).map(drop),
        ["clear"] => &Store::clear,
        _ => {
            let error = error!("unknown command 'cache {}'", words.join(" "));
            return Err(error.help("there are show, trim [SIZE] and clear"));
        }
    };
    let Some(store) = store else { return print("The cache is off.\n") };
    change(&store)?;
    let usage = store.usage()?;
    print(&format!(
        "directory  {}\nfiles      {}\nsize       {}\nlimit      {}\n",
        store.root().display(),
        usage.files,
        size(usage.bytes),
        size(store.limit()),
    ))
}

fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).clamp(1, 4);
    let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
    format!("{:.1} {unit}", bytes as f64 / (1_u64 << (10 * power)) as f64)
}
