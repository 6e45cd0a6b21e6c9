//! Text for a person: tables that fit the terminal, sizes, bars and colour.
//!
//! Only a terminal gets colour, and only a terminal (or `COLUMNS`) makes anything be cut short.

mod abridge;

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal};

use gantry_diag::{Escaped, Result, print};

const INDENT: usize = 2;
const GAP: usize = 2;
const BAR_WIDTH: usize = 20;

/// A name gets this much before any optional column does.
const MIN_NAME_WIDTH: usize = 32;

/// Nothing is cut shorter than this, however narrow the terminal.
const MIN_CUT: usize = 8;

/// `bytes` to three digits, in powers of 1000.
pub fn size(bytes: u64) -> String {
    let units = ["kB", "MB", "GB", "TB", "PB", "EB"].into_iter().zip(1..);
    let mut scaled = units.map(|(unit, power)| (bytes as f64 / 1000_f64.powi(power), unit));
    match scaled.find(|(value, _)| *value < 999.5).filter(|_| bytes >= 1000) {
        Some((value @ ..9.995, unit)) => format!("{value:.2} {unit}"),
        Some((value @ ..99.95, unit)) => format!("{value:.1} {unit}"),
        Some((value, unit)) => format!("{value:.0} {unit}"),
        None => format!("{bytes} B"),
    }
}

/// `1 image`, `2 images`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The number of a terminal's graphic rendition.
#[derive(Clone, Copy)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Faint = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
    /// To the left, and cut in the middle if the table does not fit.
    Name,
}

/// A title, an alignment, and how soon the column goes on a narrow terminal. At 0 it never does.
pub type Column = (&'static str, Align, u8);

pub struct Cell {
    text: String,
    style: Style,
    is_symbol: bool,
}

impl Cell {
    pub fn styled(text: impl Display, style: Style) -> Self {
        Self { text: Escaped(&text.to_string()).to_string(), style, is_symbol: false }
    }

    /// A demangled name, without the result that all kernels have.
    pub fn symbol(symbol: &[u8]) -> Self {
        let name = gantry_diag::demangle(symbol);
        Self { is_symbol: true, ..name.strip_prefix("void ").unwrap_or(&name).into() }
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::Plain)
    }
}

/// Makes a row of cells from anything that can be displayed.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::report::Cell::from($cell)),*] };
}
pub(crate) use row;

/// Text that is being put together for standard output.
pub struct Report {
    text: String,
    width: usize,
    has_color: bool,
    has_unicode: bool,
}

impl Report {
    pub fn new() -> Self {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let terminal = terminal_size::terminal_size_of(io::stdout()).map(|size| size.0.0.into());
        let width = variable("COLUMNS").and_then(|it| it.parse().ok()).or(terminal);
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable);
        Self {
            text: String::new(),
            width: width.filter(|&width| width > 0).unwrap_or(usize::MAX),
            has_color: io::stdout().is_terminal()
                && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                && variable("TERM").is_none_or(|name| name != "dumb"),
            has_unicode: locale
                .is_some_and(|name| name.to_lowercase().replace('-', "").contains("utf8")),
        }
    }

    /// Adds a sentence, broken between words if it is too long. Further lines are indented more.
    pub fn line(&mut self, indent: usize, text: impl Display, style: Style) {
        let (text, mut indent) = (Escaped(&text.to_string()).to_string(), indent * INDENT);
        let (mut line, mut hanging) = (String::new(), INDENT);
        let mut used = 0;
        for word in text.split_inclusive(' ') {
            if used > 0 && indent + used + word.trim_end().chars().count() > self.width {
                self.put_line(indent, &std::mem::take(&mut line), style);
                (used, indent) = (0, indent + std::mem::take(&mut hanging));
            }
            line.push_str(word);
            used += word.chars().count();
        }
        self.put_line(indent, &line, style);
    }

    /// Adds a line that is cut short rather than broken.
    pub fn item(&mut self, indent: usize, cell: Cell) {
        let text = self.shorten(&cell, self.width.saturating_sub(indent * INDENT).max(MIN_CUT));
        self.put_line(indent * INDENT, &text, cell.style);
    }

    /// Leaves an empty line, unless there is one already or nothing above.
    pub fn space(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// A bar that is full if `share` is 1, and never empty unless it is 0.
    pub fn bar(&self, share: f64) -> Cell {
        const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
        let eighths = (share.clamp(0.0, 1.0) * (8 * BAR_WIDTH) as f64).ceil() as usize;
        let bar = match self.has_unicode {
            true => "█".repeat(eighths / 8) + PARTS[eighths % 8],
            false => "#".repeat(eighths.div_ceil(8)),
        };
        Cell::styled(bar, Style::Cyan)
    }

    /// Adds a table, unless it has no rows. A column with nothing in it is left out.
    pub fn table(&mut self, columns: &[Column], rows: &[Vec<Cell>]) {
        if rows.is_empty() {
            return;
        }
        let titles: Vec<_> = columns.iter().map(|it| Cell::styled(it.0, Style::Faint)).collect();
        let widths = self.fit(columns, rows);
        self.space();
        for row in [&titles].into_iter().chain(rows) {
            let (mut line, mut padding) = (String::new(), INDENT);
            for &(index, width) in &widths {
                let (text, style) = (self.shorten(&row[index], width), row[index].style);
                let spare = width.saturating_sub(text.chars().count());
                let before = if columns[index].1 == Align::Right { spare } else { 0 };
                padding += before;
                if !text.is_empty() {
                    line += &(" ".repeat(std::mem::take(&mut padding)) + &self.paint(&text, style));
                }
                padding += spare - before + GAP;
            }
            self.text += &(line + "\n");
        }
    }

    pub fn print(self) -> Result<()> {
        print(&self.text)
    }

    /// The index and width of each column that is shown.
    fn fit(&self, columns: &[Column], rows: &[Vec<Cell>]) -> Vec<(usize, usize)> {
        let widest = |index: usize| rows.iter().map(|row| row[index].text.chars().count()).max();
        let mut shown: Vec<_> = (0..columns.len())
            .filter_map(|it| {
                Some((it, widest(it).filter(|&width| width > 0)?.max(columns[it].0.len())))
            })
            .collect();
        let is_name = |index: usize| columns[index].1 == Align::Name;
        let total = |shown: &[(usize, usize)], cap: usize| {
            let width =
                |&(it, width): &(usize, usize)| if is_name(it) { width.min(cap) } else { width };
            shown.iter().map(|column| width(column) + GAP).sum::<usize>() + INDENT - GAP
        };
        while total(&shown, MIN_NAME_WIDTH) > self.width {
            let optional = (0..shown.len()).filter(|&at| columns[shown[at].0].2 > 0);
            let Some(first) = optional.max_by_key(|&at| columns[shown[at].0].2) else { break };
            shown.remove(first);
        }
        if total(&shown, usize::MAX) > self.width {
            let cap = (MIN_CUT..self.width)
                .rev()
                .find(|&cap| total(&shown, cap) <= self.width)
                .unwrap_or(MIN_CUT);
            shown.iter_mut().filter(|it| is_name(it.0)).for_each(|it| it.1 = it.1.min(cap));
        }
        shown
    }

    fn shorten(&self, cell: &Cell, width: usize) -> String {
        let mark = if self.has_unicode { "…" } else { "..." };
        match cell.is_symbol {
            true => abridge::symbol(&cell.text, width, mark),
            false => abridge::text(&cell.text, width, mark),
        }
    }

    fn put_line(&mut self, indent: usize, text: &str, style: Style) {
        self.text += &format!("{:indent$}{}\n", "", self.paint(text.trim_end(), style));
    }

    fn paint(&self, text: &str, style: Style) -> String {
        match style {
            Style::Plain => text.to_owned(),
            _ if !self.has_color => text.to_owned(),
            _ => format!("\x1b[{}m{text}\x1b[0m", style as u8),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_three_digits() {
        let sizes = [0, 999, 1000, 9_994, 9_996, 999_499, 999_500, u64::MAX].map(size);
        assert_eq!(
            sizes,
            ["0 B", "999 B", "1.00 kB", "9.99 kB", "10.0 kB", "999 kB", "1.00 MB", "18.4 EB"]
        );
    }
}
