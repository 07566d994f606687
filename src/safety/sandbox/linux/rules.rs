//! Turns a profile's paths into a Landlock ruleset, and keeps it for as long as it is true.
//!
//! Landlock can only grant. To hide a path, each folder above it is *split*: its other entries are granted one by one.

use std::{
    collections::BTreeSet,
    fs, io,
    os::{fd::OwnedFd, unix::fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat, open};

use super::{SIGNAL_ABI, abi};
use crate::safety::sandbox::{Filter, Profile};

/// The rest of `/dev` is closed: it has the user's terminals and, for root, the disks.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// For tests that make a terminal of their own.
const BUILD_DEVICES: &[&str] = &["/dev/ptmx", "/dev/pts"];

const MAX_KEPT: usize = 4;
/// A folder that changed this recently could change again and keep its time stamp.
const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Rulesets(Vec<Built>);

struct Built {
    profile: Profile,
    stamps: Vec<Stamp>,
    ruleset: Arc<OwnedFd>,
}

/// A rule is tied to an inode, and a split to a folder's entries.
struct Stamp {
    path: PathBuf,
    inode: Option<u64>,
    /// Only for a split folder.
    modified: Option<SystemTime>,
}

impl Stamp {
    fn new(path: &Path, split: bool) -> Self {
        let metadata = path.metadata().ok();
        let modified = metadata.as_ref().filter(|_| split).and_then(|metadata| metadata.modified().ok());
        let settled = |time: SystemTime| time.elapsed().is_ok_and(|age| age > CLOCK_TICK);
        Self {
            path: path.to_owned(),
            inode: metadata.map(|metadata| metadata.ino()),
            modified: modified.map(|time| if settled(time) { time } else { SystemTime::UNIX_EPOCH }),
        }
    }

    fn holds(&self) -> bool {
        let now = self.path.metadata().ok();
        now.as_ref().map(MetadataExt::ino) == self.inode
            && (self.modified.is_none() || now.and_then(|now| now.modified().ok()) == self.modified)
    }
}

impl Rulesets {
    pub fn get(&mut self, profile: &Profile) -> io::Result<Arc<OwnedFd>> {
        let same = |built: &mut Built| {
            let known = &built.profile;
            known.hidden == profile.hidden
                && known.readable == profile.readable
                && known.writable == profile.writable
                && known.veil.closed == profile.veil.closed
        };
        let known = self.0.extract_if(.., same).next().filter(|built| built.stamps.iter().all(Stamp::holds));
        let built = known.map_or_else(|| build(profile), Ok)?;
        let ruleset = built.ruleset.clone();
        self.0.insert(0, built);
        self.0.truncate(MAX_KEPT);
        Ok(ruleset)
    }
}

fn build(profile: &Profile) -> io::Result<Built> {
    let failed = |error: RulesetError| io::Error::other(format!("the Landlock rules could not be made: {error}"));
    let mut builder = Builder::new().map_err(failed)?;
    builder.grant_all(profile).map_err(failed)?;
    let ruleset = Option::<OwnedFd>::from(builder.ruleset).ok_or_else(|| io::Error::other("Landlock is off"))?;
    Ok(Built { profile: profile.clone(), stamps: builder.stamps, ruleset: Arc::new(ruleset) })
}

struct Builder {
    abi: ABI,
    ruleset: RulesetCreated,
    stamps: Vec<Stamp>,
}

impl Builder {
    fn new() -> Result<Self, RulesetError> {
        // Later versions add only what the broker does on every version.
        let version = ABI::from(abi().min(SIGNAL_ABI));
        let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset = ruleset.handle_access(AccessFs::from_all(version))?;
        if abi() >= SIGNAL_ABI {
            ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
        }
        Ok(Self { abi: version, ruleset: ruleset.create()?, stamps: Vec::new() })
    }

    fn grant_all(&mut self, profile: &Profile) -> Result<(), RulesetError> {
        let read = AccessFs::from_read(self.abi);
        let write = AccessFs::from_all(self.abi) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        // A split folder could take no new files, so in a writable one only a mount closes a file.
        let closed = profile.veil.closed.iter().filter(|path| !profile.can_write(path));
        let hidden: Vec<_> =
            profile.hidden.iter().chain(closed).map(PathBuf::as_path).chain([Path::new("/dev")]).collect();

        self.grant(Path::new("/"), AccessFs::ReadDir.into())?;
        for path in profile.readable.iter().map(PathBuf::as_path).chain([Path::new("/")]) {
            self.grant_around(path, read, &hidden)?;
        }
        for path in &profile.writable {
            // Mounts cover what is hidden inside a writable folder; without them it has to be split too.
            self.grant_around(path, write, if profile.carves { &[] } else { &hidden })?;
        }
        let building = if profile.filter == Some(Filter::ReadOnly) { &[] } else { BUILD_DEVICES };
        let device = write & AccessFs::from_file(self.abi);
        DEVICES.iter().chain(building).try_for_each(|path| self.grant(Path::new(path), device))
    }

    /// Grants `path`, except for the hidden paths below it.
    fn grant_around(&mut self, path: &Path, rights: BitFlags<AccessFs>, hidden: &[&Path]) -> Result<(), RulesetError> {
        let below = hidden.iter().filter_map(|hidden| hidden.strip_prefix(path).ok()?.components().next());
        let ways: BTreeSet<_> = below.map(|name| path.join(name)).collect();
        self.stamps.push(Stamp::new(path, !ways.is_empty()));
        if ways.is_empty() {
            return self.grant(path, rights);
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if !ways.contains(&entry) {
                self.grant(&entry, rights)?;
            }
        }
        let mut open = ways.iter().filter(|way| !hidden.contains(&way.as_path()));
        open.try_for_each(|way| self.grant_around(way, rights, hidden))
    }

    /// A path that is gone needs no rule, and a link gets the rights of where it leads.
    fn grant(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let Ok(file) = open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) else {
            return Ok(());
        };
        let rights = match fstat(&file).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
            Ok(FileType::Directory) => rights,
            Ok(FileType::Symlink | FileType::Socket) | Err(_) => return Ok(()),
            Ok(_) => rights & AccessFs::from_file(self.abi),
        };
        // The kernel takes no rule for some files, such as a mounted namespace. They stay closed.
        match (&mut self.ruleset).add_rule(PathBeneath::new(file, rights)) {
            Err(error) if path == Path::new("/") => Err(error),
            _ => Ok(()),
        }
    }
}
