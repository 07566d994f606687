//! A request's JSON, written in three parts: the fields that never change, the list of messages, and the options.

use serde::Serialize;
use serde_json::{Map, Result, Value, to_writer};

/// An object whose last field, a list, is still open.
pub(in crate::llm) struct Body(Vec<u8>);

impl Body {
    /// `fields` is a struct, and `list` names the field that follows its own.
    pub(super) fn start(fields: &impl Serialize, list: &str) -> Result<Self> {
        let mut body = Self(serde_json::to_vec(fields)?);
        // The closing brace.
        body.0.pop();
        body.add_name(list)?;
        body.0.push(b'[');
        Ok(body)
    }

    /// Goes on from the first [`Self::size`] bytes of an earlier body.
    pub fn resume(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub(super) fn extend(&mut self, items: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
        items.into_iter().try_for_each(|item| self.add(&item))
    }

    pub(super) fn add(&mut self, item: &impl Serialize) -> Result<()> {
        if !matches!(self.0.last(), Some(b'[' | b'{')) {
            self.0.push(b',');
        }
        to_writer(&mut self.0, item)
    }

    pub fn finish(mut self, options: &Map<String, Value>) -> Result<Vec<u8>> {
        self.0.push(b']');
        for (name, value) in options {
            self.add_name(name)?;
            to_writer(&mut self.0, value)?;
        }
        self.0.push(b'}');
        Ok(self.0)
    }

    fn add_name(&mut self, name: &str) -> Result<()> {
        self.add(&name).map(|()| self.0.push(b':'))
    }
}
