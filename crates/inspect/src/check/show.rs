//! The verdicts, for a person or a program.

use gantry_diag::{Result, list};
use gantry_target::Route;
use serde_json::{Value, json};

use super::verdict::{Gap, Verdict};
use crate::device::Release;
use crate::inventory::Inventory;
use crate::json::{named, print_json};
use crate::report::{Cell, Report, Style, count};

/// For each architecture, a person is shown this many files, and this many kernels of each.
const MAX_FILES: usize = 10;
const MAX_KERNELS: usize = 5;

type Results<'i> = [(&'i Inventory, Vec<Verdict<'i>>)];

pub fn text(results: &Results) -> Result<()> {
    let mut report = Report::new();
    for (inventory, verdicts) in results {
        report.line(0, &inventory.name, Style::Bold);
        if inventory.files.is_empty() {
            report.line(1, "no device code", Style::Plain);
            continue;
        }
        for verdict in verdicts {
            let style = match verdict.route {
                Some(Route::Native) => Style::Green,
                Some(Route::Jit) => Style::Yellow,
                None => Style::Red,
            };
            report.line(1, format_args!("{}: {}", verdict.device.target, sentence(verdict)), style);
            details(&mut report, inventory, verdict);
        }
    }
    report.print()
}

fn sentence(verdict: &Verdict) -> String {
    let (jit, missing) = (verdict.jit, verdict.missing());
    let total = verdict.native + jit + missing;
    let all = count(total, "kernel");
    let part = |number| if number == total { all.clone() } else { format!("{number} of {all}") };
    let driver = verdict.needs_driver.map(|it| format!(", on CUDA {} or later", release(it)));
    let source = format!("from {}{}", list(&verdict.used), driver.unwrap_or_default());
    match verdict.route {
        Some(Route::Native) => format!("runs natively: {all}, {source}"),
        Some(Route::Jit) if jit == 0 => {
            format!("runs through JIT compilation: for variables only ({all} native), {source}")
        }
        Some(Route::Jit) => format!("runs through JIT compilation: {}, {source}", part(jit)),
        None if missing == 0 => "will not run: code for it is missing".into(),
        None => format!("will not run: {} missing", part(missing)),
    }
}

fn details(report: &mut Report, inventory: &Inventory, verdict: &Verdict) {
    if let Some((needed, driver)) = verdict.lacks_driver.zip(verdict.device.driver) {
        let (needed, driver) = (release(needed), release(driver));
        let text = format_args!("the code needs a driver for CUDA {needed}, not {driver}");
        report.line(2, text, Style::Plain);
    }
    for Gap { file, kernels, .. } in verdict.gaps.iter().take(MAX_FILES) {
        let name = Some(inventory.member_name(file)).filter(|name| !name.is_empty());
        let archs = Some(list(file.archs())).filter(|archs| !archs.is_empty());
        let (name, archs) = (name.unwrap_or("the file"), archs.unwrap_or("nothing".into()));
        report.line(2, format_args!("{name} has code for {archs}, and lacks"), Style::Plain);
        if kernels.is_empty() {
            report.line(
                3,
                "the variables, or whatever else is in one of its containers",
                Style::Plain,
            );
        }
        kernels.iter().take(MAX_KERNELS).for_each(|name| report.item(3, Cell::symbol(name)));
        more(report, 3, kernels.len().saturating_sub(MAX_KERNELS), "more kernel");
    }
    more(report, 2, verdict.gaps.len().saturating_sub(MAX_FILES), "more file");
}

fn more(report: &mut Report, indent: usize, number: usize, noun: &str) {
    if number > 0 {
        let text = format_args!("and {}, which --json lists", count(number, noun));
        report.line(indent, text, Style::Faint);
    }
}

pub fn json(results: &Results, will_run: bool) -> Result<()> {
    let inputs = results.iter().map(|(inventory, verdicts)| {
        let verdicts = verdicts.iter().filter(|_| !inventory.files.is_empty());
        json!({
            "path": inventory.name,
            "verdicts": verdicts.map(verdict).collect::<Value>(),
            "damage": inventory.damage.iter().map(ToString::to_string).collect::<Value>(),
        })
    });
    print_json("check", json!({ "ok": will_run, "inputs": inputs.collect::<Value>() }))
}

fn verdict(verdict: &Verdict) -> Value {
    let used = verdict.used.iter().map(|key| json!({ "arch": key.arch, "kind": key.kind.name() }));
    let missing = verdict.gaps.iter().flat_map(|gap| {
        gap.kernels.iter().map(|name| named(name, json!({ "file": gap.file.name })))
    });
    let unserved = verdict.gaps.iter().filter(|gap| gap.has_unnamed);
    json!({
        "arch": verdict.device.target.to_string(),
        "runs": match verdict.route {
            Some(Route::Native) => "native",
            Some(Route::Jit) => "jit",
            None => "no",
        },
        "native_kernels": verdict.native,
        "jit_kernels": verdict.jit,
        "missing_kernels": missing.collect::<Value>(),
        "unserved_files": unserved.map(|gap| gap.file.name.as_str()).collect::<Value>(),
        "uses": used.collect::<Value>(),
        "needs_cuda": verdict.needs_driver.max(verdict.lacks_driver).map(release),
    })
}

fn release((major, minor): Release) -> String {
    format!("{major}.{minor}")
}
