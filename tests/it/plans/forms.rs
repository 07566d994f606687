//! Which part of a document is its tasks, in each form that plans are written in.

use planwright::plan::{Severity, TaskStatus, TaskType, Template};

use super::*;

/// Documents whose tasks are "Add the store", which is done, and "Use the store".
pub const FORMS: &[(&str, &str)] = &[
    ("checkboxes", "- [x] Add the store\n  - in memory\n- [ ] Use the store\n"),
    ("numbers", "1) ✅ **Add the store**\n2) Use the store\n"),
    ("a partly ticked list", "# Store\n## Steps\n1. [x] Add the store\n2. Use the store\n"),
    (
        "bullets under a heading",
        "# Store\n## Goals\n1. Speed\n2. Size\n## Tasks\n* Add the store (done)\n* Use the store\n",
    ),
    ("paragraphs", "Task 1: Add the store ✓\nKeep it small.\n\nTask 2: Use the store\nEverywhere.\n"),
    (
        "bold captions",
        "# Store\n## Implementation\n**Step 1: Add the store** ✅\n1. a\n2. b\n\n**Step 2: Use the store**\n",
    ),
    (
        "Claude Code",
        "# Plan\n## Context\n1. Slow\n2. Big\n## Changes\n### 1. Add the store — DONE\n### 2. Use the store\n\
         ## Verification\n1. Run it\n2. Open it\n3. Check it\n",
    ),
    (
        "unnumbered headings",
        "# Store\n## Changes\n### Add the store ✅\ntext\n### Use the store\ntext\n### Notes\ntext\n",
    ),
    (
        "Cursor",
        "---\nname: Store\n\
         todos:\n  - id: a\n    content: \"Add the store\"\n    status: completed\n  - id: b\n    content: >-\n      Use the\n      store\n    status: in_progress\n---\n## Steps\n1. Something else\n",
    ),
    (
        "Kiro",
        "# Implementation Plan\n\n- [x] 1. Add the store\n- [x] 1.1 Types\n  - _Requirements: 1.1_\n\n\
         - [-] 2. Use the store\n  - [ ]* 2.1 Test it\n",
    ),
    (
        "spec-kit",
        "# Tasks: Store\n## Phase 1: Setup\n- [X] T001 [P] Add the store\n## Phase 2: Story\n### Tests\n\
         - [ ] T002 [P] [US1] Use the store\n## Validation Checklist\n- [x] All have paths\n",
    ),
    (
        "OpenSpec",
        "## 1. Core\n- [x] 1.1 Add the store\n## 2. Acceptance\n- [ ] 2.1 Use the store\n  - [ ] 2.1.1 Here\n",
    ),
    (
        "ExecPlan",
        "# Store\n## Progress\n- [x] (2025-01-02 10:00Z) Add the store\n- [ ] Use the store\n## Plan of Work\n\
         ### Milestone 1: A\n### Milestone 2: B\n",
    ),
    (
        "superpowers",
        "# Store Plan\n### Task 1: Add the store\n- [x] **Step 1: Test**\n- [x] **Step 2: Code**\n\
         ### Task 2: Use the store\n- [x] **Step 1: Test**\n- [ ] **Step 2: Code**\n",
    ),
    (
        "humanlayer",
        "# Store\n## Phase 1: Add the store\n### Changes Required:\n#### 1. A\n#### 2. B\n### Success Criteria:\n\
         - [x] Builds\n## Phase 2: Use the store\n### Overview\ntext\n## Future work\n### Phase 3: Shard it\n",
    ),
    (
        "a table",
        "# Store\n## Milestones\n| # | Task | Status |\n|---|---|---|\n| 1 | Add the store | complete |\n\
         | 2 | Use the store | pending |\n",
    ),
    (
        "German",
        "Speicher\n========\n\n## Schritt 1: Add the store (erledigt)\n## Schritt 2: Use the store\n## Risiken\n\
         1. Keine Zeit\n",
    ),
    (
        "Chinese",
        "# 存储\n## 背景\n1、很慢\n2、很大\n## 实施步骤\n### 第一步：Add the store ✅\n### 第二步：Use the store\n",
    ),
    ("an unknown language", "# Hifadhi\n## Hatua 1: Add the store ✅\n## Hatua 2: Use the store\n"),
    ("JSON", r#"{"tasks": [{"title": "Add the store", "status": "Completed"}, {"title": "Use the store"}]}"#),
];

#[test]
fn every_form_gives_its_tasks_and_their_statuses() {
    for (form, text) in FORMS {
        let tasks = parse(text).tasks;
        assert_eq!(titles(&tasks), ["Add the store", "Use the store"], "{form}");
        assert_eq!([&tasks[0].status, &tasks[1].status], [&TaskStatus::Completed, &TaskStatus::Pending], "{form}");
        assert_eq!(dependencies(&tasks), [vec![], vec![1]], "{form}");
    }
}

#[test]
fn our_form_fills_every_field_and_keeps_the_rest() {
    let plan = document(RATES);
    assert_eq!((plan.title.as_str(), plan.name.as_str()), ("Cache the exchange rates", "cache-exchange-rates"));
    assert_eq!(plan.description, "Fetch each rate at most once an hour.");
    assert_eq!(plan.context, "- `rates.py` calls the API on every conversion.");
    assert_eq!(
        (plan.risks[0].severity, plan.risks[0].description.as_str()),
        (Severity::High, "A stale rate after midnight.")
    );
    assert_eq!(plan.validation, ["python3 -m unittest"]);
    assert_eq!(plan.other_text(), "## Analysis\nA file cache was considered and dropped.");
    let [first, second, _] = &plan.tasks[..] else { panic!("{:?}", plan.tasks) };
    assert_eq!(
        (first.description.as_str(), &first.task_type),
        ("A small class with an injected clock.", &TaskType::Create)
    );
    assert_eq!(second.files, ["rates.py", "tests/**"]);
    assert_eq!(second.check.as_deref(), Some("python3 -m unittest tests.test_rates"));
    assert_eq!((first.network, second.network, second.timeout), (false, true, Some(1200)));
    assert_eq!(dependencies(&plan.tasks), [vec![], vec![1], vec![2]]);
}

#[test]
fn in_our_form_a_task_may_be_called_anything() {
    let names = [
        "Risks",
        "Validation",
        "Context",
        "Option 2: use Redis",
        "Why is it slow?",
        "`__init__.py`",
        "__main__.py",
        "2.0 release notes",
    ];
    for fields in ["", "- Depends on: none\n"] {
        let tasks: String =
            names.iter().zip(1..).map(|(name, n)| format!("### {n}. {name}\n1. one\n2. two\n{fields}")).collect();
        assert_eq!(titles(&parse(&format!("# P\n## Tasks\n{tasks}")).tasks), names);
    }
}

#[test]
fn a_task_added_by_hand_needs_no_proper_number() {
    for heading in ["### Try it", "### 2. Try it", "### 2.5 Try it", "### 2b. Try it", "### Task 9: Try it"] {
        let plan = parse(&RATES.replace("### 3.", &format!("{heading}\n### Notes\nNone yet.\n### 3.")));
        assert_eq!(titles(&plan.tasks)[1..], ["Use it for rates", "Try it", "Describe the cache"], "{heading}");
    }
}

#[test]
fn an_item_that_starts_with_a_number_of_its_own_stays_in_its_list() {
    assert_eq!(parse("1. Add it\n2. Phase 2: use it\n3. T1 timer\n4. Ship it\n").tasks.len(), 4);
    assert_eq!(parse("- [ ] Add it\n- [ ] Task 5: use it\n- [ ] Ship it\n").tasks.len(), 3);
}

#[test]
fn a_chinese_title_may_start_with_a_word_for_a_step() {
    let plan = parse("## 1. 准备\n- [ ] 1.1 修改配置\n- [ ] 1.2 任务列表\n- [ ] 1.3添加测试\n");
    assert_eq!(titles(&plan.tasks), ["修改配置", "任务列表", "添加测试"]);
}

#[test]
fn an_everyday_word_in_a_title_does_not_finish_the_task() {
    let names = ["Add a width (fixed)", "Parse [x]", "Mark as done", "Show ✓ when saved", "Handle the port - closed"];
    let tasks = parse(&names.iter().zip(1..).map(|(name, n)| format!("{n}. {name}\n")).collect::<String>()).tasks;
    assert_eq!(titles(&tasks), names);
    assert!(tasks.iter().all(|task| task.status == TaskStatus::Pending));
}

#[test]
fn sections_are_found_at_any_level_and_as_labels() {
    let texts = [
        "## Tasks\n### 1. Fix it\n- Check: `a`\n### Risks\n- (low) b\n### Validation\n- Check: `c`\n",
        "**Tasks:**\n1. **Fix it**\n   - **Check:** `a`\n\n**Risks:**\n- (low) b\n\n**Validation:**\n- Check: `c`\n",
    ];
    for plan in texts.map(document) {
        assert_eq!(
            (titles(&plan.tasks), plan.risks.len(), &plan.validation),
            (vec!["Fix it"], 1, &vec!["c".to_owned()])
        );
        assert_eq!(plan.other_text(), "");
    }
}

#[test]
fn documents_that_list_no_work_have_no_tasks() {
    let documents = [
        "",
        "Just a thought.\n",
        "# Design\n## Goals\n- Add speed\n## Decisions\n### Decision 1: Files\n### Decision 2: JSON\n\
         ## Open questions\n1. Add a lock\n",
        "# Tools\nThe tools of the program.\n## 1. `read`\nReads the file.\n## 2. `write`\nWrites the file.\n",
        "# Notes\n```\n1. Add this\n2. Add that\n```\n<!--\n- [ ] hidden\n-->\n",
        "1. Which database do you use?\n2. Is downtime acceptable?\n",
        "It is slow for two reasons:\n1. The API is called each time.\n2. There is no pool.\n",
        "The shop keeps the rates in two places.\n\n- Memory, for an hour\n- A file, for a day\n",
    ];
    for text in documents {
        assert_eq!(titles(&parse(text).tasks), [""; 0], "{text}");
    }
}

#[test]
fn the_steps_of_a_manual_are_not_tasks() {
    let steps = "### Step 1: Install Node\n### Step 2: Run the server\n";
    let list = "1. Install Node\n2. Run the server\n3. Open the page\n";
    let manuals = [
        format!("# Shop\n## Installation\n{steps}## Roadmap\n- Add search\n- Add carts\n## License\nMIT\n"),
        format!("# Deployment guide\n## On a server\n{steps}"),
        format!("---\nname: serve\ndescription: Serves the shop\n---\n# Serve\n## Pipeline\n{steps}"),
        format!("# Shop\n## Run locally\n{list}## Layout\nOne folder.\n"),
        "# Changelog\n## 1.2.0\n### Changes\n1. Add search\n2. Fix carts\n## 1.1.0\n- Add carts\n".to_owned(),
    ];
    for text in manuals {
        assert_eq!(titles(&parse(&text).tasks), [""; 0], "{text}");
    }
    let plans = [
        format!("# Write a deployment guide\n## On a server\n{steps}"),
        format!("# Add a server\n{steps}## Usage\nOpen it.\n"),
        format!("# Fix the start\n## Backend\n{list}## Testing\nTry it.\n"),
        format!("---\ndescription: Serves the shop\n---\n# Add a server\n{steps}"),
        format!("# Full-text search index\n{steps}"),
        "# Serve\n## Tasks\n### 1. Install Node\nAppend:\n```\n\n## 1.2.0\n```\n### 2. Run the server\n".to_owned(),
        format!("# Deployment guide\n## Tasks\n{list}"),
        format!("# Deployment guide\n## Context\nIt is old.\n## On a server\n{list}## Verification\nRead it.\n"),
    ];
    for text in plans {
        assert_eq!(titles(&parse(&text).tasks)[..2], ["Install Node", "Run the server"], "{text}");
    }
}

#[test]
fn a_plan_may_go_file_by_file() {
    let text = "# Stars\n## Context\nNone yet.\n## Files to create\n### `stars.ts`\nA hook.\n## Files to modify\n\
                ### `row.tsx`\n1. Add a prop\n2. Render it\n3. Test it\n### `table.tsx`\nPass it on.\n";
    assert_eq!(titles(&parse(text).tasks), ["`stars.ts`", "`row.tsx`", "`table.tsx`"]);
}

#[test]
fn a_phase_that_another_chapter_mentions_is_not_a_task_twice() {
    let text =
        "# Plan\n## 1. Architecture\n### Phase 1: Limits\n## 2. Roadmap\n### Phase 1: Build\n### Phase 2: Ship\n";
    assert_eq!(titles(&parse(text).tasks), ["Build", "Ship"]);
}

#[test]
fn a_fence_left_over_from_nested_code_hides_no_task() {
    let text = "# Plan\n## Task 1: Describe it\n```\nRun:\n```sh\nmake\n```\n```\n\n## Task 2: Ship it\n- [x] Tag it\n";
    let tasks = parse(text).tasks;
    assert_eq!((titles(&tasks), &tasks[1].status), (vec!["Describe it", "Ship it"], &TaskStatus::Completed));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_plan() {
    let bold = |text: &str| {
        ["Type", "Files", "Check", "Depends on"]
            .iter()
            .fold(text.to_owned(), |text, name| text.replace(&format!("- {name}:"), &format!("- **{name}:**")))
    };
    let fields = |text: &str, mark: &str| {
        ["T", "C", "D", "F", "N", "("]
            .iter()
            .fold(text.to_owned(), |text, start| text.replace(&format!("\n- {start}"), &format!("\n{mark}{start}")))
    };
    let variants = [
        RATES.replace('\n', "\r\n"),
        RATES.replace('\n', "\r"),
        format!("\u{feff}{RATES}"),
        RATES.replace('\n', "  \n"),
        RATES.replace('\n', "\n\n"),
        RATES.trim_end().to_owned(),
        RATES.lines().map(|line| format!("\x1b[1;34m{line}\x1b[0m\r\n")).collect(),
        RATES.replace(' ', "\u{a0}"),
        fields(RATES, "* "),
        fields(RATES, "+\t"),
        fields(RATES, "• "),
        fields(RATES, "  - "),
        bold(RATES),
        bold(RATES).replace(":**", "**:"),
        RATES.replace("Check:", "check:").replace("Depends on:", "DEPENDS ON :").replace("## Tasks", "## TASKS:"),
    ];
    for variant in variants {
        assert_eq!(all_fields(&parse(&variant)), all_fields(&parse(RATES)), "{variant:?}");
    }
}

#[test]
fn names_are_short_and_safe_in_any_script() {
    let name = |title: &str| document(&format!("# {title}\n1. Do it\n")).name;
    assert_eq!(name("Plan: Add a retry budget to the HTTP client"), "add-retry-budget-http");
    assert_eq!(name("../../etc/passwd: \"fix\" it?"), "etc-passwd-fix");
    assert_eq!(name("Кэшировать курсы валют"), "кэшировать-курсы-валют");
    assert_eq!(name("दरें कैश करें"), "दरें-कैश-करें");
    assert_eq!(name(&"缓存".repeat(200)).len(), 60);
    assert_eq!(document("???").name, "plan");
    let untitled = PlanDocument::new(
        parse("1. Do it\n"),
        "/p".into(),
        None,
        "please speed up the build".into(),
        chrono::Utc::now(),
    );
    assert_eq!(untitled.name, "speed-up-build");
}

#[test]
fn the_built_in_templates_are_plans_with_checks() {
    let templates = Template::built_in();
    assert_eq!(templates.len(), 6);
    for template in templates {
        let tasks = parse(&template.markdown).tasks;
        assert!(tasks.len() > 1 && tasks.iter().all(|task| task.check.is_some()), "{}", template.name);
        assert!(!template.description.is_empty() && template.markdown.starts_with("# "));
    }
    assert_eq!(
        Template::from_markdown("release", "\u{feff}# Release\r\n\r\nCut a release.\r\n").description,
        "Cut a release."
    );
}

#[test]
fn the_example_in_the_manual_is_a_sound_plan() {
    let page = include_str!("../../../docs/plan-format.md");
    let plan = document(page.split("```markdown\n").nth(1).unwrap().split("```").next().unwrap());
    assert_eq!(plan.tasks.len(), 2);
    assert_eq!(plan::lint(&plan, &|_| true), []);
}

#[test]
fn a_list_that_is_promised_is_work_whatever_its_grammar() {
    let text = "I will make these changes to the cart:\n- A new helper in the cart\n- Tests for the helper\n";
    assert_eq!(parse(text).tasks.len(), 2);
}

#[test]
fn tasks_may_follow_a_preamble_with_no_heading_of_their_own() {
    let under = |heading: &str| {
        parse(&format!("# Inbox plan\n## {heading}\n- No new services.\n### Task 1: Store it\n### Task 2: Show it\n"))
            .tasks
    };
    assert_eq!(titles(&under("Global Constraints")), ["Store it", "Show it"]);
    assert_eq!(under("Future work"), []);
}

#[test]
fn phases_side_by_side_may_go_by_different_words() {
    let plan =
        parse("# Plan\n## Phases\n### Phase 0: Set up\n### Wave 1: Draw\n### Wave 2: Judge\n### Phase 3: Describe\n");
    assert_eq!(titles(&plan.tasks), ["Set up", "Draw", "Judge", "Describe"]);
}
