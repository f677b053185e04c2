//! Hetzner's installimage, and a simple installer for image commands.

use std::path::PathBuf;

use super::{Answer, complain, disks, unknown};
use crate::host::boot::{AUTHORIZED_KEYS, Running, new_root, new_system, put, read, text};
use crate::host::{CloudInit, Host, Installer, Part, Preinstalled};
use crate::lock;
use crate::serve::travel;

const DEBUG_LOG: &str = "root/debug.txt";

/// The configuration, read as installimage does: a key is the start of the first line that has it.
struct Setup(String);

impl Setup {
    fn value(&self, key: &str) -> Option<&str> {
        self.0.lines().find(|line| line.starts_with(key))?.split_whitespace().nth(1)
    }

    fn rows(&self, key: &str) -> Vec<Vec<&str>> {
        let lines = self.0.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        lines.filter(|words| words.first() == Some(&key)).map(|words| words[1..].to_vec()).collect()
    }

    fn drives(&self) -> Vec<&str> {
        (1..).map_while(|number| self.value(&format!("DRIVE{number}"))).collect()
    }

    fn is_raid(&self) -> bool {
        self.value("SWRAID") == Some("1")
    }

    /// The first of installimage's rules that is broken.
    fn flaw(&self, running: &Running) -> Option<&'static str> {
        let (parts, image) = (self.rows("PART"), self.value("IMAGE").unwrap_or_default());
        let mounts = [(&parts, 0), (&self.rows("LV"), 2), (&self.rows("SUBVOL"), 2)]
            .map(|(rows, column)| rows.iter().any(|row| row.get(column) == Some(&"/")));
        let needed = match self.value("SWRAIDLEVEL").unwrap_or("1") {
            _ if !self.is_raid() => 1,
            "5" => 3,
            "6" => 4,
            _ => 2,
        };
        let file = image.rsplit('/').next().unwrap_or_default();
        let rules = [
            (read(&running.root, image).is_some(), "the image was not found"),
            (
                ["-amd64-", "-arm64-", "-64-"].iter().any(|name| file.contains(name)),
                "the image's name has no architecture",
            ),
            (matches!(self.value("SWRAID"), None | Some("0" | "1")), "the value for SWRAID is not correct"),
            (self.drives().len() >= needed, "there are not enough drives"),
            (parts.iter().all(|row| row.len() == 3), "a partition needs a mount point, a file system and a size"),
            (parts.iter().rev().skip(1).all(|row| row.last() != Some(&"all")), "only the last size can be 'all'"),
            (mounts.contains(&true), "there is no partition for /"),
        ];
        rules.into_iter().find_map(|(holds, flaw)| (!holds).then_some(flaw))
    }

    fn partitions(&self) -> Vec<Part> {
        let part = |(array, row): (u8, Vec<&str>)| match row[0] {
            _ if self.is_raid() => Part::Raid { array, assembled: true },
            "/" => Part::Root,
            "/boot" => Part::Boot,
            "/boot/efi" => Part::Efi,
            "lvm" => Part::Lvm,
            _ => Part::Data,
        };
        (0..=u8::MAX).zip(self.rows("PART")).map(part).collect()
    }
}

pub(super) async fn install(host: &Host, running: &Running, arguments: &[&str]) -> Answer {
    let (config, script) = match arguments {
        ["-a", "-c", config] => (config, None),
        ["-a", "-c", config, "-x", script] => (config, Some(*script)),
        _ => return unknown(arguments),
    };
    let setup = Setup(text(&running.root, config));
    let mut log = String::from("[12:00:00] # starting installimage\n");
    let answer = carry_out(host, running, &setup, script, &mut log).await;
    if let Err((_, complaint)) = &answer {
        log += &format!("[12:00:01] :   ERROR: {complaint}\n[12:00:01] => FAILED\n");
    }
    put(&running.root, DEBUG_LOG, log).or_else(|error| complain(error.to_string()))?;
    answer
}

async fn carry_out(host: &Host, running: &Running, setup: &Setup, script: Option<&str>, log: &mut String) -> Answer {
    let broken = |error: anyhow::Error| (1, error.to_string());
    if let Some(flaw) = setup.flaw(running) {
        return complain(flaw);
    }
    let script = script.map(|path| read(&running.root, path).ok_or((1, "the post-install file was not found".into())));
    let script = script.transpose()?;
    let drives = setup.drives().into_iter().take(if setup.is_raid() { usize::MAX } else { 1 });
    let wwns =
        drives.map(|path| Ok(disks::find(&host.state(), path)?.0.wwn)).collect::<Result<Vec<_>, (u32, String)>>()?;
    write(host, &wwns, "installimage").await?;

    let hostname = setup.value("HOSTNAME").unwrap_or("unnamed");
    *lock(&running.hostname) = hostname.into();
    let root = new_root(&host.0.site, hostname, &keys(running)).map_err(broken)?;
    let mut said = String::from("Executing post installation script\n");
    if let Some(script) = script {
        put(&root, "post-install", script).map_err(broken)?;
        let inside = Running::new(host, root.clone(), Some(CloudInit::Missing), running.stop.child_token());
        let _leave = inside.stop.clone().drop_guard();
        let command = "cd /; head -n 1 post-install | grep -q '^#!' && bash /post-install 2>&1";
        let output = inside.run(command.into(), Vec::new()).await.map_err(broken)?;
        said += &output.text();
        if output.status != 0 {
            let code = output.status;
            *log += &format!("[12:00:01] # Post-installation script didn't exit successfully (exit code = {code})\n");
        }
    }
    finish(host, &wwns, &setup.partitions(), root);
    Ok(said + "INSTALLATION COMPLETE\n")
}

/// `write-system HOSTNAME USER_DATA_FILE DISK...`, where a disk is a short name or a WWN.
pub(super) async fn write_system(host: &Host, running: &Running, arguments: &[&str]) -> Answer {
    let [hostname, file, names @ ..] = arguments else { return unknown(arguments) };
    let user_data = read(&running.root, file).ok_or_else(|| (1, format!("{file}: No such file or directory")))?;
    let mut wwns = Vec::new();
    for name in names {
        let is_wwn = host.wwns().iter().any(|wwn| wwn == name);
        wwns.push(if is_wwn { (*name).into() } else { disks::find(&host.state(), &format!("/dev/{name}"))?.0.wwn });
    }
    write(host, &wwns, "write-system").await?;
    let system = Preinstalled { hostname: (*hostname).into(), authorized_keys: keys(running), user_data };
    let root = new_system(&host.0.site, &system).or_else(|error| complain(error.to_string()))?;
    finish(host, &wwns, &[Part::Root], root);
    Ok(String::new())
}

fn keys(running: &Running) -> Vec<String> {
    text(&running.root, AUTHORIZED_KEYS).lines().map(String::from).collect()
}

/// Erases the disks, and takes as long over them as is configured.
async fn write(host: &Host, wwns: &[String], tool: &str) -> Result<(), (u32, String)> {
    wwns.iter().for_each(|wwn| host.state().write(wwn, tool, Vec::clear));
    let time = host.state().config.install_time;
    travel(time).await;
    match host.once(|state| Some(state.config.installer).filter(|&fate| fate != Installer::Held)).await {
        Installer::Fails => complain("the image could not be extracted"),
        _ => Ok(()),
    }
}

fn finish(host: &Host, wwns: &[String], parts: &[Part], root: PathBuf) {
    let mut state = host.state();
    state.config.disks.iter_mut().filter(|disk| wwns.contains(&disk.wwn)).for_each(|disk| disk.parts = parts.into());
    state.systems.extend(wwns.iter().map(|wwn| (wwn.clone(), root.clone())));
}
