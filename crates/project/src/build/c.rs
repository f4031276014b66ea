//! The commands that build a C or C++ project.

use std::path::{Component, Path};
use std::time::SystemTime;

use barelink_diag::Result;
use barelink_image::OutputFile;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toml::Spanned;

use super::sources::{Kind, Sources};
use super::state::{Files, hash};
use super::steps::{Role, Step};
use super::{BUILD_FOLDER, Builder};
use crate::{Compiler, Libc, Toolchain, doctor, tool};

/// What had to be asked of GCC. It is kept between builds.
#[derive(Default, Serialize, Deserialize)]
struct Facts {
    has_libstdcxx: bool,
    /// For Clang.
    c_headers: Vec<String>,
    cpp_headers: Vec<String>,
}

struct Tools {
    toolchain: Toolchain,
    clang: Option<String>,
    facts: Facts,
}

fn words<'a>(words: &'a [&str]) -> impl Iterator<Item = String> + 'a {
    words.iter().map(|&word| word.into())
}

fn values(list: &[Spanned<String>]) -> impl Iterator<Item = String> + '_ {
    list.iter().map(|value| value.get_ref().clone())
}

impl Builder<'_> {
    pub(super) fn build_c(&mut self) -> Result<()> {
        let sources = Sources::find(self.manifest)?;
        self.state.notice(&sources.all);
        let tools = self.tools()?;
        let compiled = sources.files.iter().filter(|(_, kind)| *kind != Kind::Linkable);
        let mut steps: Vec<Step> = compiled.map(|(path, kind)| self.compile(&tools, path, *kind)).collect();
        self.write_compile_commands(&steps)?;
        let link = self.link(&tools, &sources, &steps)?;
        if !self.options.gnu_ld {
            steps.push(shims()?);
        }
        self.run_steps(&steps)?;
        self.run_steps(&[link])
    }

    fn tools(&mut self) -> Result<Tools> {
        let toolchain = Toolchain::for_project(self.manifest)?;
        let uses_clang = self.options.compiler.unwrap_or(self.manifest.build.compiler) == Compiler::Clang;
        let clang = uses_clang.then(doctor::clang).transpose()?.map(|path| path.display().to_string());
        let key = (&toolchain.gcc, toolchain.gcc_flags(), toolchain.libc.name(), uses_clang);
        if let Some(facts) = self.state.fresh("toolchain", &key) {
            return Ok(Tools { toolchain, clang, facts });
        }
        let (started, libc) = (SystemTime::now(), toolchain.libc_file()?);
        let headers = |language| if uses_clang { toolchain.header_folders(language) } else { Ok(Vec::new()) };
        let has_libstdcxx = libc.is_some() && toolchain.library("libstdc++.a")?.is_some();
        let facts = Facts { has_libstdcxx, c_headers: headers("c")?, cpp_headers: headers("c++")? };
        // Installing the C++ library changes the folder that it goes into.
        let libgcc = toolchain.library("libgcc.a")?;
        let folders = libc.iter().chain(&libgcc).filter_map(|file| file.parent());
        let read = folders.chain([&*toolchain.gcc]).map(|path| path.display().to_string()).collect();
        self.state.record("toolchain", &key, started, Files { read, written: Vec::new() }, &facts);
        Ok(Tools { toolchain, clang, facts })
    }

    fn shrinks(&self) -> bool {
        self.options.release && !self.options.gnu_ld && self.manifest.build.shrink != Some(false)
    }

    /// The flags that the link shares, because with `-flto` it compiles too.
    fn code_flags(&self) -> Vec<String> {
        let level = if self.options.release { "-Os" } else { "-Og" };
        words(&[level, "-g", "-ffunction-sections", "-fdata-sections"])
            .chain(values(&self.manifest.build.flags))
            .collect()
    }

    fn compile(&self, Tools { toolchain, clang, facts }: &Tools, source: &str, kind: Kind) -> Step {
        let build = &self.manifest.build;
        let mut command = match clang {
            None => [vec![toolchain.gcc.display().to_string()], toolchain.gcc_flags()].concat(),
            Some(clang) => [vec![clang.clone(), "-Qunused-arguments".into()], toolchain.clang_flags()].concat(),
        };
        let headers = if kind == Kind::Cpp { &facts.cpp_headers } else { &facts.c_headers };
        command.extend(headers.iter().flat_map(|folder| ["-isystem".into(), folder.clone()]));
        command.extend((toolchain.libc == Libc::None).then(|| "-ffreestanding".into()));
        command.extend(values(&build.include).flat_map(|folder| ["-I".into(), folder]));
        command.push(format!("-DCONSOLE_BAUD={}", self.manifest.console.baud.map_or(crate::USUAL_BAUD, u32::from)));
        command.extend(self.shrinks().then(|| "-DBARELINK_SHRINK".into()));
        command.extend(build.defines.iter().map(|definition| format!("-D{definition}")));
        command.extend(self.code_flags());
        let object = format!("{}/objects/{}.o", self.folder, object_name(source));
        let mut depfiles = Vec::new();
        match kind {
            Kind::C => command.extend(values(&build.cflags)),
            Kind::Cpp => command.extend(values(&build.cxxflags)),
            // The preprocessor knows nothing of `.include` and `.incbin`.
            _ if clang.is_none() => {
                depfiles.push(format!("{object}.as.d"));
                command.extend(words(&["-Xassembler", "--MD", "-Xassembler", &depfiles[0]]));
            }
            _ => {}
        }
        if !source.ends_with(".s") {
            let depfile = format!("{object}.d");
            command.extend(words(&["-MD", "-MF", &depfile]));
            depfiles.push(depfile);
        }
        command.extend(words(&["-c", source, "-o", &object]));
        let title = format!("Compiling {source}");
        Step { title, command, inputs: vec![source.into()], outputs: vec![object], depfiles, role: Role::Compile }
    }

    fn link(&self, Tools { toolchain, facts, .. }: &Tools, sources: &Sources, compiles: &[Step]) -> Result<Step> {
        let has_cpp = sources.files.iter().any(|(_, kind)| *kind == Kind::Cpp);
        let driver = toolchain.sibling(if has_cpp && facts.has_libstdcxx { "g++" } else { "gcc" });
        let [elf, map, depfile] = ["elf", "map", "d"].map(|extension| self.output(extension));
        let linkable = sources.files.iter().filter(|(_, kind)| *kind == Kind::Linkable).map(|(path, _)| path.clone());
        let mut inputs: Vec<String> = compiles.iter().map(|step| step.outputs[0].clone()).chain(linkable).collect();

        let mut command = [vec![driver.display().to_string()], toolchain.gcc_flags(), self.code_flags()].concat();
        command.extend(words(&["-nostartfiles", "-T", &sources.script, "-o", &elf, "-Wl,--gc-sections"]));
        command.extend([format!("-Wl,-Map={map}"), format!("-Wl,--dependency-file={depfile}")]);
        command.extend(inputs.iter().cloned());
        if !self.options.gnu_ld {
            // The proof that follows the link includes the linker's own checks.
            command.extend([format!("-B{BUILD_FOLDER}/linker/"), "-Wl,--no-check,--no-warn-rwx-segments".into()]);
            command.extend(self.shrinks().then(|| "-Wl,--shrink".into()));
            inputs.push(tool::this_program()?.display().to_string());
        }
        command.extend(values(&self.manifest.build.ldflags));
        command.extend(words(if toolchain.libc == Libc::None { &["-nostdlib", "-lgcc"] } else { &["-lm"] }));
        inputs.push(sources.script.clone());
        let title = format!("Linking {elf}");
        Ok(Step { title, command, inputs, outputs: vec![elf, map], depfiles: vec![depfile], role: Role::Link })
    }

    /// Editors watch the file, so it is written only when it changes.
    fn write_compile_commands(&self, steps: &[Step]) -> Result<()> {
        let root = self.manifest.root.to_string_lossy();
        let entry = |step: &Step| json!({ "directory": root, "file": step.inputs[0], "arguments": step.command, "output": step.outputs[0] });
        let text = format!("{:#}\n", serde_json::Value::from_iter(steps.iter().map(entry)));
        let path = self.manifest.root.join("compile_commands.json");
        if std::fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(());
        }
        OutputFile::write(&path, text.as_bytes())
    }
}

/// Makes barelink the `ld` that GCC finds.
fn shims() -> Result<Step> {
    let folder = format!("{BUILD_FOLDER}/linker");
    Ok(Step {
        title: format!("Placing the linker in {folder}"),
        command: vec![tool::this_program()?.display().to_string(), "shims".into(), folder.clone()],
        inputs: Vec::new(),
        outputs: vec![format!("{folder}/ld{}", std::env::consts::EXE_SUFFIX)],
        depfiles: Vec::new(),
        role: Role::Preparation,
    })
}

/// The source's own path, or for one outside the project a path that stays inside the build folder.
fn object_name(source: &str) -> String {
    let path = Path::new(source);
    if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return source.into();
    }
    format!("outside-{:016x}/{}", hash(path.parent()), path.file_name().unwrap_or_default().display())
}
