//! The data folder lets go of workspaces that are gone.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use planwright::workspace::Snapshots;

use super::desk::Desk;

fn make_older(file: &Path, days: u64) {
    File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
}

/// Uses the desk's own workspace a day after the last sweep, and waits for the sweep that this starts.
fn sweep(desk: &Desk) {
    let last = File::open(desk.home.data.join("last-sweep")).unwrap();
    last.lock().and_then(|()| last.unlock()).unwrap();
    make_older(&desk.home.data.join("last-sweep"), 2);
    Snapshots::new(&desk.home, &desk.root).warm().unwrap();
    let started = Instant::now();
    while last.metadata().unwrap().modified().unwrap().elapsed().unwrap_or_default() > Duration::from_hours(24) {
        assert!(started.elapsed() < Duration::from_secs(60), "there was no sweep");
        std::thread::yield_now();
    }
}

/// Takes a snapshot of another workspace, and gives its store.
fn use_once(desk: &Desk, workspace: &Path) -> PathBuf {
    fs::create_dir_all(workspace).unwrap();
    fs::write(workspace.join("file"), "text").unwrap();
    Snapshots::new(&desk.home, workspace).warm().unwrap();
    desk.home.workspace_folder(workspace).join("snapshots")
}

#[test]
fn a_store_goes_a_month_after_its_workspace_was_first_missed() {
    let desk = Desk::with("mkdir -p ../home/copies/dead/project");
    let [gone, back, steady] = ["gone", "back", "steady"].map(|name| use_once(&desk, &desk.top.join(name)));
    desk.sh("rm -r ../gone ../back");
    sweep(&desk);
    assert!(!desk.has("../home/copies/dead"));
    make_older(&gone.join("missing"), 29);
    sweep(&desk);
    assert!(gone.join("head").exists());

    [&gone, &back].iter().for_each(|store| make_older(&store.join("missing"), 31));
    // Any use starts the month anew, even if no sweep sees the workspace.
    use_once(&desk, &desk.top.join("back"));
    desk.sh("rm -r ../back");
    sweep(&desk);
    assert!(!gone.parent().unwrap().exists() && back.join("head").exists() && steady.join("head").exists());
}

#[test]
fn a_store_of_an_earlier_version_does_not_say_whose_it_is_and_stays() {
    let desk = Desk::with("");
    let store = use_once(&desk, &desk.top.join("old"));
    desk.sh(&format!("rm -r ../old; cd {store:?}; rm workspace; touch -d 2001-01-01 missing"));
    sweep(&desk);
    assert!(store.join("head").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_workspace_whose_disk_is_away_is_waited_for_for_a_year() {
    use std::os::unix::fs::{MetadataExt, symlink};

    let desk = Desk::with("");
    let device = |folder: &Path| folder.metadata().unwrap().dev();
    let Some(disk) = tempfile::tempdir_in("/dev/shm").ok().filter(|disk| device(disk.path()) != device(&desk.top))
    else {
        return println!("skipped: there is no second file system");
    };
    // A link stands in for a mount, which leaves an empty folder of the first file system when it goes.
    symlink(disk.path(), desk.top.join("mounted")).unwrap();
    let store = use_once(&desk, &desk.top.join("mounted/project"));
    desk.sh("rm ../mounted; mkdir ../mounted");
    sweep(&desk);
    for (days, stays) in [(300, true), (400, false)] {
        make_older(&store.join("missing"), days);
        sweep(&desk);
        assert_eq!(store.exists(), stays);
    }
}
