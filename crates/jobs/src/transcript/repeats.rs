//! Showing a diagnostic once, although a source is compiled for the host and for each device.

use std::collections::HashSet;

/// Ends coloured text.
const PLAIN: &str = "\x1b[0m";

/// The diagnostics that have been shown, each with the number of its source.
#[derive(Default)]
pub(super) struct Said(HashSet<(usize, String)>);

impl Said {
    /// A compiler's output, less the diagnostics that other compiles of its source have given.
    pub(super) fn news(&mut self, source: usize, text: &[u8]) -> Vec<u8> {
        let (mut news, mut keys, mut any_is_new) = (Vec::new(), Vec::new(), false);
        for (kind, passage) in passages(text) {
            let is_new = match kind {
                Line::Diagnostic => {
                    // The way to a header can differ between compiles, and is no news.
                    let lines = passage.split_inclusive(|&byte| byte == b'\n');
                    let key = lines.filter(|line| Line::of(line) != Line::Inclusion).flatten();
                    let key = String::from_utf8_lossy(&key.copied().collect::<Vec<_>>())
                        .replace(PLAIN, "");
                    let key = (source, key);
                    let is_new = !self.0.contains(&key);
                    any_is_new |= is_new;
                    keys.push(key);
                    is_new
                }
                Line::Tally => any_is_new,
                Line::Other if passage.starts_with(b"gantry: note: ") => any_is_new,
                _ => true,
            };
            news.extend_from_slice(if is_new { passage } else { b"" });
        }
        self.0.extend(keys);
        if any_is_new && text.contains(&PLAIN.as_bytes()[0]) {
            news.extend(PLAIN.bytes());
        }
        news
    }
}

/// A line of a compiler's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Line {
    /// `In file included from a.c:1:`, which comes before a diagnostic or a note.
    Inclusion,
    Diagnostic,
    /// `2 warnings generated.`
    Tally,
    Other,
}

impl Line {
    fn of(line: &[u8]) -> Self {
        let line = String::from_utf8_lossy(line);
        // The colour of the line before may end only here.
        let line = line.trim_start_matches(PLAIN);
        let place_of = |words: &[&str]| words.iter().filter_map(|word| line.find(word)).min();
        // Quoted source follows a bar, and a note may quote anything.
        let (severity, other) =
            (place_of(&["error: ", "warning: ", "remark: "]), place_of(&["note: ", " | "]));
        match severity {
            _ if line.starts_with("In file included from ") => Self::Inclusion,
            Some(at) if other.is_none_or(|other| at < other) => Self::Diagnostic,
            _ if line.starts_with(char::is_numeric)
                && other.is_none()
                && line.contains(" generated") =>
            {
                Self::Tally
            }
            _ => Self::Other,
        }
    }
}

/// Cuts `text` before each diagnostic, which keeps its inclusions and notes, and around each tally.
fn passages(text: &[u8]) -> Vec<(Line, &[u8])> {
    let mut starts = vec![(Line::Other, 0)];
    let (mut at, mut inclusions) = (0, None);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let (kind, end) = (Line::of(line), at + line.len());
        match kind {
            Line::Diagnostic => starts.push((kind, inclusions.unwrap_or(at))),
            Line::Tally => starts.extend([(kind, at), (Line::Other, end)]),
            Line::Inclusion | Line::Other => {}
        }
        inclusions = (kind == Line::Inclusion).then(|| inclusions.unwrap_or(at));
        at = end;
    }
    let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([text.len()]);
    starts.iter().zip(ends).map(|(&(kind, start), end)| (kind, &text[start..end])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_gives_each_diagnostic_once() {
        let common = "a.h:1:2: warning: x\n    1 | puts(\"error: \");\na.h:3:1: note: error: y\n";
        let own = "k.cu:9:1: warning: z\n";
        let end = "1 warning generated for a.\ngantry: note: w\n";
        let first = format!("In file included from k.cu:1:\n{common}{end}");
        let second = format!("In file included from k.cu:2:\n{common}{own}2 warnings generated.\n");
        let mut said = Said::default();
        let mut news = |source, text: &str| String::from_utf8(said.news(source, text.as_bytes()));
        assert_eq!(news(0, &first).unwrap(), first);
        assert_eq!(news(0, &first).unwrap(), "");
        assert_eq!(news(0, &second).unwrap(), format!("{own}2 warnings generated.\n"));
        assert_eq!(news(1, &second).unwrap(), second);
    }
}
