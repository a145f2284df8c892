//! The files of a protocol, places in them, and mistakes shown at their place.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use mcpassay_reports::text::{printable, shortened};

/// The largest file that is read, in bytes.
pub const MAX_BYTES: usize = 256 << 10;

/// The text of one file, under the name that messages give it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// Its path, or the name of a built-in protocol.
    pub name: String,
    /// Its text.
    pub text: String,
}

impl Source {
    /// The file called `name`. A byte order mark is dropped, and every kind of line ending reads alike.
    pub fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.into(), text }
    }
}

/// A range of bytes in one of a protocol's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn line(self, sources: &[Source]) -> usize {
        1 + sources[self.file].text[..self.start].matches('\n').count()
    }

    /// The text, on one line and without comments.
    pub fn quote(self, sources: &[Source]) -> String {
        let lines = sources[self.file].text[self.start..self.end].lines();
        lines.flat_map(|line| code(line).split_whitespace()).collect::<Vec<_>>().join(" ")
    }

    pub fn mistake(self, problem: impl Into<String>) -> Mistake {
        Mistake { span: self, problem: problem.into() }
    }
}

/// A line without its comment.
pub(crate) fn code(line: &str) -> &str {
    let mut quoted = false;
    let comment = line.find(|character| {
        quoted ^= character == '"';
        character == '#' && !quoted
    });
    &line[..comment.unwrap_or(line.len())]
}

/// What is wrong at a place: the cause, and after a colon what to do.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub span: Span,
    pub problem: String,
}

/// Why a protocol could not be read. It displays as a compiler's message does, with the line at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{shown}")]
#[non_exhaustive]
pub struct ProtocolError {
    /// The file at fault.
    pub file: String,
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong there, with a suggestion if there is one.
    pub problem: String,
    shown: String,
}

impl Mistake {
    pub fn shown(self, sources: &[Source]) -> ProtocolError {
        let (Source { name, text }, span) = (&sources[self.span.file], self.span);
        let line_start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[span.start..].find('\n').map_or(text.len(), |at| span.start + at);
        let end = span.end.min(line_end);
        // Escaping changes lengths, so the three parts of the line are escaped apart.
        let [before, within, after] = [line_start..span.start, span.start..end, end..line_end]
            .map(|range| printable(&shortened(&text[range].replace('\t', "    "), 400)));
        let (line, problem, path) = (span.line(sources), printable(&self.problem), printable(name));
        let marked = AnnotationKind::Primary.span(before.len()..before.len() + within.len());
        let snippet = Snippet::source(format!("{before}{within}{after} ")).line_start(line).path(&path);
        let report = [Level::ERROR.no_name().primary_title(&problem).element(snippet.annotation(marked))];
        let shown = Renderer::plain().render(&report);
        ProtocolError { file: name.clone(), line, problem, shown }
    }
}
