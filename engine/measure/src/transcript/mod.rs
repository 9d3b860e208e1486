//! The billed requests in harnesses' transcripts, of any size and number. No message's text is kept.
//!
//! Files are read side by side, but their requests are handed on in the order of the files. So the
//! first copy of a request is the one that counts, however the threads are timed.

mod fields;
mod files;
mod format;
mod opening;
mod pieces;
mod reader;
mod request;

use std::io;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use tg_base::lines::{Line, Lines};

use self::fields::Wanted;
pub use self::files::{STDIN, directory_above, open, started, walk};
pub use self::format::{Content, Logs, Pattern};
pub use self::opening::{Opening, ToolSurface};
pub use self::pieces::Used;
use self::reader::Reader;
use self::request::Counted;
pub use self::request::{Model, Owner, Piece, Request, Tokens};

const MAX_THREADS: usize = 8;
/// Requests go from thread to thread this many at a time, and this many such batches may wait.
const BATCH: usize = 64;
/// The largest transcript that is one document over many lines.
const MAX_DOCUMENT_BYTES: usize = 256 << 20;
/// Past this many agents in one transcript, what is known of their contexts is forgotten.
pub(crate) const MAX_AGENTS: usize = 1000;

/// A file to read.
pub struct Source {
    pub path: PathBuf,
    /// Which of the formats it has, if that is known.
    pub format: Option<usize>,
}

/// What a transcript had besides its requests.
#[derive(Default)]
pub struct Summary {
    /// Which of the formats it has, if any.
    pub format: Option<usize>,
    pub has_records: bool,
    /// The lines that are not JSON.
    pub bad_lines: u64,
    /// The lines that are too long to read.
    pub long_lines: u64,
    /// Why it could not be read to its end.
    failure: Option<io::Error>,
    pub opening: Opening,
    /// The tools of its last request, if they are logged.
    pub tools: Option<ToolSurface>,
    pub used: Used,
}

impl Summary {
    /// Why it was not read to its end, or why none of it could be, as a clause.
    pub fn damage(&self) -> Option<String> {
        let is_junk = !self.has_records && self.bad_lines > 0;
        let junk =
            is_junk.then(|| "it is neither JSON Lines, zstd nor a whole JSON document".to_owned());
        self.failure.as_ref().map(io::Error::to_string).or(junk)
    }
}

/// What reading gives.
pub enum Step<'s> {
    /// A request.
    Request {
        /// Which of the formats its transcript has.
        format: usize,
        request: Request,
        /// If it has been given before, the output that that copy lacked.
        again: Option<u64>,
    },
    /// The end of a file.
    End(&'s Source, Box<Summary>),
}

enum Message {
    Requests(usize, Vec<Request>),
    End(Box<Summary>),
}

/// Gives `visit` the requests in each of `sources` in turn. `progress` is told of the bytes read.
pub fn read<'s>(
    sources: &'s [Source],
    formats: &[&Logs],
    progress: &(dyn Fn(u64) + Sync),
    visit: &mut dyn FnMut(Step<'s>),
) {
    let formats = &Vec::from_iter(formats.iter().map(|format| (*format, format.wanted())));
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let start = |first| {
            let (sender, receiver) = mpsc::sync_channel(BATCH);
            scope.spawn(move || {
                for source in sources.iter().skip(first).step_by(threads) {
                    read_one(source, formats, progress, &|message| _ = sender.send(message));
                }
            });
            receiver
        };
        let (receivers, mut counted) =
            (Vec::from_iter((0..threads).map(start)), Counted::default());
        for (source, receiver) in sources.iter().zip(receivers.iter().cycle()) {
            for message in receiver {
                match message {
                    Message::Requests(format, requests) => {
                        requests.into_iter().for_each(|request| {
                            visit(Step::Request {
                                format,
                                again: counted.again(&request),
                                request,
                            });
                        })
                    }
                    Message::End(summary) => {
                        visit(Step::End(source, summary));
                        break;
                    }
                }
            }
        }
    });
}

fn read_one(
    source: &Source,
    formats: &[(&Logs, Wanted)],
    progress: &dyn Fn(u64),
    send: &dyn Fn(Message),
) {
    let possible = formats.iter().enumerate();
    let possible = possible.filter(|(index, _)| source.format.is_none_or(|known| known == *index));
    let readers = possible.map(|(index, it)| (index, Reader::new(it.0, &it.1, &source.path)));
    let mut file =
        File { readers: readers.collect(), batch: Vec::new(), bad_lines: 0, long_lines: 0 };
    let failure = file.read(source, progress, send).err();
    let File { readers, mut batch, bad_lines, long_lines } = file;
    let Some((index, mut reader)) = readers.into_iter().next() else {
        return send(Message::End(Box::default()));
    };
    batch.extend(reader.settled(true));
    send(Message::Requests(index, batch));
    let format = source.format.or(reader.is_recognised.then_some(index));
    send(Message::End(Box::new(Summary {
        format,
        bad_lines,
        long_lines,
        failure,
        ..reader.summary
    })));
}

/// One file, as it is being read.
struct File<'f> {
    /// A reader for each format that it may have, until a record shows which.
    readers: Vec<(usize, Reader<'f>)>,
    batch: Vec<Request>,
    bad_lines: u64,
    long_lines: u64,
}

impl File<'_> {
    fn read(
        &mut self,
        source: &Source,
        progress: &dyn Fn(u64),
        send: &dyn Fn(Message),
    ) -> io::Result<()> {
        let mut lines = Lines::new(open(&source.path)?)?;
        let (mut document, mut is_first, mut unreported) = (Vec::new(), true, 0);
        while let Some(line) = lines.next_line()? {
            let Line::Text(text) = line else {
                self.long_lines += 1;
                self.readers.iter_mut().for_each(|(_, reader)| reader.summary.opening.add_gap());
                continue;
            };
            unreported += text.len() as u64 + 1;
            if !document.is_empty() || is_first && matches!(text, b"{" | b"[") {
                document.extend_from_slice(text);
                document.push(b'\n');
            } else if !text.is_empty() {
                is_first = false;
                self.bad_lines += u64::from(!self.add(text));
            }
            if document.len() > MAX_DOCUMENT_BYTES {
                let limit = MAX_DOCUMENT_BYTES >> 20;
                return Err(io::Error::other(format!("it is one document of over {limit} MiB")));
            }
            if let [(index, reader)] = self.readers.as_mut_slice() {
                self.batch.extend(reader.settled(false));
                if self.batch.len() >= BATCH {
                    progress(std::mem::take(&mut unreported));
                    send(Message::Requests(*index, std::mem::take(&mut self.batch)));
                }
            }
        }
        // It may also be JSON Lines whose first record was cut after its bracket.
        if !document.is_empty() && !self.add(document.trim_ascii()) {
            for line in document.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                self.bad_lines += u64::from(!self.add(line));
            }
        }
        progress(unreported);
        Ok(())
    }

    /// Whether `text` was sound.
    fn add(&mut self, text: &[u8]) -> bool {
        let mut is_sound = true;
        for at in 0..self.readers.len() {
            let Some((_, reader)) = self.readers.get_mut(at) else { break };
            is_sound = reader.add(text, true);
            if reader.is_recognised {
                self.readers.swap(0, at);
                self.readers.truncate(1);
            }
        }
        is_sound
    }
}
