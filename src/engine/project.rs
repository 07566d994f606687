//! What an engine holds for its workspace, whichever session is open.

use std::{path::Path, sync::Arc};

use tokio::sync::mpsc::UnboundedSender;

use super::{
    Options,
    changes::Site,
    error::{EngineError, Result},
    questions::Questions,
};
use crate::{protocol::Event, store::Store, workspace::Copies};

pub struct Project {
    pub options: Options,
    pub store: Store,
    /// The workspace itself.
    pub site: Arc<Site>,
    pub copies: Arc<Copies>,
    pub questions: Questions,
    pub outbox: UnboundedSender<Event>,
}

impl Project {
    pub fn open(mut options: Options, outbox: UnboundedSender<Event>) -> Result<Self> {
        let unusable = |why: &dyn std::fmt::Display| {
            EngineError::Usage(format!("cannot work in {}: {why}", options.workspace.display()))
        };
        let workspace = options.workspace.canonicalize().map_err(|error| unusable(&error))?;
        if workspace.to_str().is_none() {
            return Err(unusable(&"its path is not UTF-8; rename the folder"));
        }
        options.workspace = workspace;
        let store = Store::open(&options.home)?;
        // The gate compares paths with their links resolved.
        for folder in [&mut options.home.data, &mut options.home.config] {
            if let Ok(resolved) = folder.canonicalize() {
                *folder = resolved;
            }
        }
        Ok(Self {
            store,
            site: Site::workspace(&options.home, &options.workspace),
            copies: Copies::new(&options.home, &options.workspace),
            questions: Questions::default(),
            outbox,
            options,
        })
    }

    pub fn workspace(&self) -> &Path {
        &self.options.workspace
    }
}
