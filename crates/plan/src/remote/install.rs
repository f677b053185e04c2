//! The work of putting a system on a server's disks.

use herdsman_api::core::SecretBytes;
use url::Url;

use super::is_wwn;

/// The archive types that may be downloaded.
const SUFFIXES: [&str; 8] = ["tar", "tar.gz", "tar.bz", "tar.bz2", "tar.xz", "tgz", "tbz", "txz"];

/// A value of the spec that cannot be used. It never quotes a URL, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct BadSpec {
    /// Where it is, such as `installImage.partitions[0].size`.
    pub field: String,
    /// What is wrong with it.
    pub problem: &'static str,
}

fn ensure(holds: bool, field: &str, problem: &'static str) -> Result<(), BadSpec> {
    if holds { Ok(()) } else { Err(BadSpec { field: field.into(), problem }) }
}

/// A value that installimage can take for nothing but one word. It splits its configuration at blanks, evaluates
/// some of the words, and asks for a password wherever it finds `PASSWD`.
fn word<'a>(field: &str, value: &'a str) -> Result<&'a str, BadSpec> {
    let value = value.trim();
    ensure((1..=1024).contains(&value.len()), field, "must have 1 to 1024 characters")?;
    let plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "._/+:@=,%~-".contains(c));
    ensure(plain, field, "may hold only letters, digits and ._/+:@=,%~-")?;
    ensure(!value.contains("PASSWD"), field, "must not contain PASSWD")?;
    Ok(value)
}

fn check_wwns(wwns: &[String]) -> Result<(), BadSpec> {
    const FIELD: &str = "rootDeviceHints";
    ensure(!wwns.is_empty(), FIELD, "must name a disk")?;
    ensure(wwns.iter().all(|wwn| is_wwn(wwn)), FIELD, "a WWN has 5 to 64 letters, digits and ._=:-")?;
    let mut distinct = std::collections::BTreeSet::new();
    ensure(wwns.iter().all(|wwn| distinct.insert(wwn)), FIELD, "must not name a disk twice")
}

/// Where installimage's archive comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ImageSource {
    /// It is there already.
    Path(String),
    /// A download over HTTP or HTTPS.
    Http {
        /// The address, which may hold a password.
        url: SecretBytes,
        /// Where it is saved.
        path: String,
    },
    /// The first layer of an OCI image.
    Oci {
        /// The registry's host and port.
        registry: String,
        /// The repository.
        repository: String,
        /// The tag or digest.
        reference: String,
        /// Where it is saved.
        path: String,
    },
}

impl ImageSource {
    /// Reads the fields of `installImage.image`. A name with a URL wins over a path.
    pub fn of(name: &str, url: &str, path: &str) -> Result<Self, BadSpec> {
        const NAME: &str = "installImage.image.name";
        const URL: &str = "installImage.image.url";
        let url = url.trim();
        if name.is_empty() || url.is_empty() {
            ensure(!path.is_empty(), "installImage.image", "needs either name and url, or path")?;
            return Ok(Self::Path(word("installImage.image.path", path)?.into()));
        }
        let name = word(NAME, name)?;
        ensure(!name.contains('/'), NAME, "must not contain a slash")?;
        if let Some(image) = url.strip_prefix("oci://") {
            let malformed = BadSpec { field: URL.into(), problem: "must be oci://<registry>/<repository>:<tag>" };
            return Self::oci(word(URL, image)?, format!("/root/{name}.tar.gz")).ok_or(malformed);
        }
        let bad = |problem| BadSpec { field: URL.into(), problem };
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed = parsed.ok_or_else(|| bad("must start with https://, http:// or oci://"))?;
        let suffix_of = |text: &str| SUFFIXES.into_iter().find(|suffix| text.ends_with(&format!(".{suffix}")));
        let suffix = suffix_of(parsed.path()).or_else(|| suffix_of(url));
        let suffix =
            suffix.ok_or_else(|| bad("must end in .tar, .tar.gz, .tar.bz, .tar.bz2, .tar.xz, .tgz, .tbz or .txz"))?;
        Ok(Self::Http { url: parsed.as_str().into(), path: format!("/root/{name}.{suffix}") })
    }

    fn oci(image: &str, path: String) -> Option<Self> {
        let (registry, rest) = image.split_once('/')?;
        let (repository, reference) = match rest.split_once('@') {
            Some((tagged, digest)) => (tagged.split(':').next()?, digest),
            None => rest.rsplit_once(':')?,
        };
        let complete = ![registry, repository, reference].contains(&"") && !registry.contains('@');
        complete.then(|| Self::Oci {
            registry: registry.into(),
            repository: repository.into(),
            reference: reference.into(),
            path,
        })
    }

    /// Where installimage finds the archive.
    pub fn path(&self) -> &str {
        let (Self::Path(path) | Self::Http { path, .. } | Self::Oci { path, .. }) = self;
        path
    }

    /// Whether a download must succeed before the install starts.
    pub fn needs_download(&self) -> bool {
        !matches!(self, Self::Path(_))
    }
}

/// A `PART` line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Partition {
    /// A path, `swap`, `lvm` or `btrfs.<id>`.
    pub mount: String,
    /// The file system, or for `lvm` the volume group.
    pub file_system: String,
    /// Such as `512M` or `all`.
    pub size: String,
}

/// An `LV` line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LogicalVolume {
    /// The volume group.
    pub group: String,
    /// The volume's name.
    pub name: String,
    /// Where it is mounted.
    pub mount: String,
    /// The file system.
    pub file_system: String,
    /// Such as `10G` or `all`.
    pub size: String,
}

/// A `SUBVOL` line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subvolume {
    /// The btrfs volume.
    pub volume: String,
    /// The subvolume's name.
    pub name: String,
    /// Where it is mounted.
    pub mount: String,
}

/// How the disks are divided.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// The level of the software RAID, if there is to be one.
    pub raid_level: Option<u8>,
    /// The partitions, in order.
    pub partitions: Vec<Partition>,
    /// The logical volumes, in order.
    pub logical_volumes: Vec<LogicalVolume>,
    /// The btrfs subvolumes.
    pub subvolumes: Vec<Subvolume>,
}

/// One run of installimage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Install {
    /// The disks to write. No other is named to installimage.
    pub wwns: Vec<String>,
    /// The new system's hostname.
    pub hostname: String,
    /// How the disks are divided.
    pub layout: Layout,
    /// The archive.
    pub image: ImageSource,
    /// The user's script, which runs inside the new system; may be empty.
    pub post_install_script: SecretBytes,
    /// cloud-init's user data.
    pub bootstrap_data: SecretBytes,
}

impl Install {
    /// Checks every value, and gives installimage's configuration but for the drives, whose names only the server knows.
    pub fn autosetup(&self) -> Result<String, BadSpec> {
        check_wwns(&self.wwns)?;
        let Layout { raid_level, partitions, logical_volumes, subvolumes } = &self.layout;
        let mut lines = vec![format!("HOSTNAME {}", word("hostname", &self.hostname)?)];
        // installimage matches keys by prefix, so SWRAID comes before SWRAIDLEVEL.
        lines.push(raid_level.map_or("SWRAID 0".into(), |level| format!("SWRAID 1\nSWRAIDLEVEL {level}")));
        for (index, Partition { mount, file_system, size }) in partitions.iter().enumerate() {
            let columns = [("mount", mount), ("fileSystem", file_system), ("size", size)];
            lines.push(line("PART", "partitions", index, &columns)?);
        }
        for (index, LogicalVolume { group, name, mount, file_system, size }) in logical_volumes.iter().enumerate() {
            let columns =
                [("vg", group), ("name", name), ("mount", mount), ("filesystem", file_system), ("size", size)];
            lines.push(line("LV", "logicalVolumeDefinitions", index, &columns)?);
        }
        for (index, Subvolume { volume, name, mount }) in subvolumes.iter().enumerate() {
            let columns = [("volume", volume), ("subvolume", name), ("mount", mount)];
            lines.push(line("SUBVOL", "btrfsDefinitions", index, &columns)?);
        }
        lines.push(format!("IMAGE {}\n", word("installImage.image", self.image.path())?));
        Ok(lines.join("\n"))
    }
}

fn line(key: &str, list: &str, index: usize, columns: &[(&str, &String)]) -> Result<String, BadSpec> {
    let words = columns.iter().map(|(name, value)| word(&format!("installImage.{list}[{index}].{name}"), value));
    Ok(format!("{key} {}", words.collect::<Result<Vec<_>, _>>()?.join(" ")))
}

/// An executable file of the operator's, to be run in the rescue system.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program(pub std::path::PathBuf);

/// How the image command is told which disks to write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Devices {
    /// The one disk of a cloud server, `sda`.
    CloudDisk,
    /// The names that the disks with these WWNs have at the start.
    NamesOf(Vec<String>),
    /// These WWNs themselves.
    Wwns(Vec<String>),
}

/// One run of the operator's own installer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageCommand {
    /// The installer.
    pub program: Program,
    /// The image's address, which may hold a password.
    pub url: SecretBytes,
    /// The machine's name, or on bare metal its hostname.
    pub name: String,
    /// The disks to write.
    pub devices: Devices,
    /// What goes into `/root/bootstrap.data`.
    pub bootstrap_data: SecretBytes,
}

impl ImageCommand {
    /// Checks that the values can be a program's arguments.
    pub fn check(&self) -> Result<(), BadSpec> {
        let url = self.url.expose();
        ensure(!url.is_empty() && !url.contains(&0), "image URL", "must be text that is not empty")?;
        word("name", &self.name)?;
        match &self.devices {
            Devices::CloudDisk => Ok(()),
            Devices::NamesOf(wwns) | Devices::Wwns(wwns) => check_wwns(wwns),
        }
    }
}
