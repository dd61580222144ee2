//! What a transaction has said and heard, so that it can be rebuilt on a new connection.

use onto_proto::v1;
use onto_proto::v1::transact_request::Step;
use onto_proto::v1::transact_response::Answer;
use prost::Message;

/// A larger transaction is not kept, and ends with its connection.
const JOURNAL_BYTES: usize = 4 << 20;

/// All that one step was answered with.
#[derive(Clone, PartialEq)]
pub(super) struct Reply {
    /// The pieces of a query's result.
    pub rows: Vec<v1::Table>,
    pub answer: Answer,
}

/// The steps so far, each with its reply if it is of a kind that has one.
#[derive(Default)]
pub(super) struct Journal {
    entries: Vec<(Step, Option<Reply>)>,
    bytes: usize,
}

impl Journal {
    pub fn record(&mut self, step: Step, reply: Option<&Reply>) {
        let heard = reply
            .map_or(0, |reply| reply.answer.encoded_len() + reply.rows.iter().map(Message::encoded_len).sum::<usize>());
        // A pin belongs to the call that made it, so no other call could give the same answer.
        let size = if matches!(step, Step::Pin(())) { usize::MAX } else { step.encoded_len() + heard };
        self.bytes = self.bytes.saturating_add(size);
        if self.is_whole() {
            self.entries.push((step, reply.cloned()));
        } else {
            self.entries = Vec::new();
        }
    }

    /// Whether it has every step.
    pub fn is_whole(&self) -> bool {
        self.bytes <= JOURNAL_BYTES
    }

    pub fn entries(&self) -> &[(Step, Option<Reply>)] {
        &self.entries
    }
}
