//! Copies of the workspace: equal to it, apart from it, and gone afterwards.

use planwright::{
    config::Home,
    workspace::{Copies, Direction},
};

use super::desk::{Desk, brief, picture, sh};

fn refusal(desk: &Desk, mounted: bool) -> Option<String> {
    Copies::new(&desk.home, &desk.root).acquire(mounted).err().map(|error| error.to_string())
}

#[test]
fn a_copy_has_every_file_with_its_time_and_is_gone_afterwards() {
    let desk = Desk::with(
        "git init -q; echo node_modules > .gitignore; mkdir -p node_modules/x empty; echo 1 > node_modules/x/a
         echo 2 > run; chmod 755 run; ln -s run link; touch -d 2020-01-02 run empty",
    );
    let copies = Copies::new(&desk.home, &desk.root);
    let copy = copies.acquire(true).unwrap();
    assert_eq!(picture(copy.root()), desk.picture());
    for name in ["run", "empty", "node_modules/x/a"] {
        let [ours, theirs] =
            [copy.root(), &desk.root].map(|root| root.join(name).metadata().unwrap().modified().unwrap());
        assert_eq!(ours, theirs);
    }
    sh(copy.root(), "chmod 500 node_modules/x");
    drop((copies, copy));
    assert!(picture(&desk.home.data.join("copies")).is_empty());
}

#[test]
fn a_reused_copy_forgets_the_last_task_and_learns_what_happened_since() {
    let desk =
        Desk::with("mkdir folder target; echo 1 | tee a b c swapped folder/d target/built; touch -d 2020-01-01 a b");
    let copies = Copies::new(&desk.home, &desk.root);
    let first = copies.acquire(true).unwrap();
    let (root, second) = (first.root().to_owned(), copies.acquire(true).unwrap());
    assert_ne!(root, second.root());
    sh(
        &root,
        &format!(
            "echo 2 | tee a new target/built; touch -d 2020-01-01 a; rm -r folder swapped; mkdir swapped; ln -s {:?} folder",
            desk.root
        ),
    );
    desk.sh("echo 3 > b; touch -d 2020-01-01 b; rm c; mkdir c");
    drop(first);
    let before = desk.picture();
    let again = copies.acquire(true).unwrap();
    assert_eq!((again.root(), picture(again.root()), desk.picture()), (&*root, before.clone(), before));
}

#[test]
fn changes_in_a_copy_are_merged_into_todays_files() {
    let desk = Desk::with("seq 5 > file; echo 1 > twin; ln twin other");
    let copy = Copies::new(&desk.home, &desk.root).acquire(true).unwrap();
    let watcher = desk.snapshots.of_copy(&copy);
    let pending = watcher.begin(None).unwrap();
    sh(copy.root(), "echo task >> file; mkdir new; echo 2 | tee new/a twin");
    let step = watcher.changes(&pending).unwrap();
    drop(pending);
    assert_eq!(brief(&step), "~file +new +new/a ~twin");
    drop(copy);
    desk.sh("seq 0 5 > file");
    desk.merge(std::slice::from_ref(&step), Direction::Apply);
    assert_eq!(desk.sh("cat file new/a other"), "0\n1\n2\n3\n4\n5\ntask\n2\n2\n");
    desk.undo(&step);
    assert_eq!(desk.sh("test twin -ef other; cat other"), "1\n");
}

#[test]
fn links_in_a_copy_never_lead_back_to_the_original() {
    let desk = Desk::with(
        "mkdir -p src/deep ../beside; echo 1 | tee src/a ../beside/b; ln -s $PWD/src/a src/deep/absolute; ln -s $PWD root
         ln -s ../project/src round; ln -s ../beside beside; ln -s $PWD/src/a ../beside/back; ln -s ../beside/back indirect",
    );
    let before = desk.picture();
    let copy = Copies::new(&desk.home, &desk.root).acquire(false).unwrap();
    let script =
        "for link in src/deep/absolute root/src/a round/a indirect; do echo 2 >> $link; done; cat beside/b src/a";
    assert_eq!(sh(copy.root(), script), "1\n1\n2\n2\n2\n2\n");
    assert_eq!(desk.picture(), before);
}

#[test]
fn git_in_a_copy_of_a_linked_work_tree_leaves_the_repository_alone() {
    let desk = Desk::with(
        "git init -q ../main; cd ../main; echo 1 > a; git add a; git commit -qm first; git worktree add -q ../project",
    );
    let before = picture(&desk.top.join("main"));
    let copy = Copies::new(&desk.home, &desk.root).acquire(true).unwrap();
    let log =
        sh(copy.root(), "git status --short; git mv a b; git commit -qm second; git branch extra; git log --format=%s");
    assert_eq!(log, "second\nfirst\n");
    assert_eq!((picture(&desk.top.join("main")), desk.has("a")), (before, true));
    let main = Copies::new(&desk.home, &desk.top.join("main")).acquire(true).unwrap();
    assert_eq!(sh(main.root(), "git worktree list").lines().count(), 1);
}

#[test]
fn without_a_mount_links_back_to_the_original_are_refused() {
    let packages = "mkdir -p env/bin env/lib/python3.12/site-packages; touch env/pyvenv.cfg; cd env";
    for (script, reason) in [
        (
            &*format!("{packages}; dirname $PWD > lib/python3.12/site-packages/_project.pth"),
            "_project.pth is an editable install",
        ),
        (&format!("{packages}; echo \"#!$PWD/bin/python\" > bin/pytest"), "env/bin/pytest runs the original's"),
        ("mkdir build; echo HOME=$PWD > build/CMakeCache.txt", "CMakeCache.txt names the original's path"),
        (
            "mkdir ../lib; echo '{\"dependencies\": {\"lib\": \"file:../lib\"}}' > package.json",
            "depends on a folder beside",
        ),
        ("git init -q ..; touch ../package.json", "part of the project in"),
        ("ln -s .. up", "up is a link to a folder that holds the workspace"),
    ] {
        let desk = Desk::with(script);
        assert!(refusal(&desk, false).is_some_and(|refusal| refusal.contains(reason)), "{script}");
        assert_eq!(refusal(&desk, true), None);
        assert!(picture(&desk.home.data.join("copies")).is_empty());
    }
    assert_eq!(
        refusal(
            &Desk::with(&format!("{packages}; echo $(dirname $PWD)-old > lib/python3.12/site-packages/a.pth")),
            false
        ),
        None
    );
}

#[test]
fn an_editable_install_outside_the_workspace_is_found_too() {
    let mut desk = Desk::with(
        "packages=../.local/lib/python3.12/site-packages; mkdir -p $packages; echo $PWD/src > $packages/a.pth",
    );
    desk.home.user = Some(desk.top.clone());
    assert!(refusal(&desk, false).unwrap().contains("editable install"));
}

#[test]
fn a_build_folder_that_all_copies_would_share_is_refused() {
    let desk =
        Desk::with("touch Cargo.toml; mkdir .cargo; printf '[build]\ntarget-dir = \"../shared\"' > .cargo/config.toml");
    assert!(refusal(&desk, true).unwrap().contains("share cargo's build folder"));
}

#[test]
fn a_copy_that_would_not_fit_is_refused_before_it_is_begun() {
    let desk = Desk::with("");
    std::fs::File::create(desk.root.join("sparse")).unwrap().set_len(1 << 40).unwrap();
    match refusal(&desk, true) {
        Some(refusal) => assert!(refusal.contains("1024 GiB"), "{refusal}"),
        None => println!("skipped: this file system has reflinks, so the copy is free"),
    }
}

#[test]
fn a_dead_processs_copies_are_removed_and_a_living_ones_are_not() {
    let mut desk = Desk::with("mkdir -p data/copies/dead/project; touch a");
    desk.home = Home::at(&desk.root.join("data"));
    let copies = [(); 2].map(|()| Copies::new(&desk.home, &desk.root).acquire(true).unwrap());
    assert!(!desk.has("data/copies/dead"));
    assert!(copies.iter().all(|copy| sh(copy.root(), "ls") == "a\n"));
}

#[test]
fn folders_nested_without_end_are_refused_in_the_workspace_and_removed_from_a_copy() {
    let nest = |depth: usize| format!("mkdir -p {0}; touch {0}file", "a/".repeat(depth));
    let desk = Desk::with(&nest(100));
    let copies = Copies::new(&desk.home, &desk.root);
    sh(copies.acquire(true).unwrap().root(), &nest(400));
    drop(copies);
    desk.sh(&nest(400));
    assert!(refusal(&desk, true).unwrap().contains("deeper than the limit of 100"));
    assert!(picture(&desk.home.data.join("copies")).is_empty());
}
