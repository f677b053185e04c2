//! Starts the long jobs of the rescue system. Starting one again in the same boot succeeds and does nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use herdsman_api::core::SecretBytes;
use herdsman_plan::fence::{Clearance, Wipe};
use herdsman_plan::remote::{Devices, ImageCommand, ImageSource, Install, Program, SshError, SshFailure};
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;

use super::Shell;
use super::step::{DISKS, JOBS, Step};
use crate::Authority;
use crate::access::trim_credential;

const MAX_PROGRAM_MIB: u64 = 256;
const INTERPRETER: &str = "#!/bin/bash";

impl Shell {
    /// Copies the operator's command to `/root` and starts it.
    pub async fn start_pre_provision(
        &self,
        boot: &str,
        program: &Program,
        authority: &Authority,
    ) -> Result<(), SshError> {
        let digest = self.upload(boot, program, authority).await?;
        let name = program.0.file_name().unwrap_or_default().to_string_lossy();
        let step = Step::new("pre-provision command", &[JOBS, include_str!("scripts/pre-provision.sh")]);
        self.run(step.arguments([boot, &digest, &name]).under(authority)).await.map(drop)
    }

    /// Starts fetching an image into the rescue system's memory. An image with a path needs nothing.
    pub async fn start_download(
        &self,
        boot: &str,
        image: &ImageSource,
        registry_token: Option<&SecretBytes>,
        authority: &Authority,
    ) -> Result<(), SshError> {
        let step = Step::new("download", &[JOBS, include_str!("scripts/download.sh")]).arguments([boot, image.path()]);
        let step = match image {
            ImageSource::Path(_) => return Ok(()),
            ImageSource::Http { url, .. } => step.value(url.expose()),
            ImageSource::Oci { registry, repository, reference, .. } => {
                step.arguments([registry, repository, reference].map(String::as_str)).value(&token(registry_token))
            }
        };
        self.run(step.under(authority)).await.map(drop)
    }

    /// Starts the rescue system's installimage on the disks that have the WWNs at this moment.
    pub async fn start_install(
        &self,
        boot: &str,
        install: &Install,
        clearance: Clearance<Wipe>,
        authority: &Authority,
    ) -> Result<(), SshError> {
        const STEP: &str = "installation";
        let settings = install.autosetup().map_err(|bad| self.error(SshFailure::BadSpec, STEP, bad))?;
        let step = Step::new(STEP, &[DISKS, JOBS, include_str!("scripts/install.sh")])
            .arguments([boot])
            .arguments(install.wwns.iter().map(String::as_str))
            .value(settings.as_bytes())
            .file(post_install_script(install).as_bytes());
        self.run(step.cleared(&clearance, authority)).await.map(drop)
    }

    /// Copies the operator's installer and starts it. If the copying outlasts the clearance, ask again: it is kept.
    pub async fn start_image_command(
        &self,
        boot: &str,
        command: &ImageCommand,
        registry_token: Option<&SecretBytes>,
        clearance: Clearance<Wipe>,
        authority: &Authority,
    ) -> Result<(), SshError> {
        const STEP: &str = "image command";
        command.check().map_err(|bad| self.error(SshFailure::BadSpec, STEP, bad))?;
        let digest = self.upload(boot, &command.program, authority).await?;
        let (naming, wwns) = match &command.devices {
            Devices::CloudDisk => ("cloud", &[][..]),
            Devices::NamesOf(wwns) => ("names", &wwns[..]),
            Devices::Wwns(wwns) => ("wwns", &wwns[..]),
        };
        let step = Step::new(STEP, &[DISKS, JOBS, include_str!("scripts/image-command.sh")])
            .arguments([boot, &digest, &command.name, naming])
            .arguments(wwns.iter().map(String::as_str))
            .value(command.url.expose())
            .value(&token(registry_token))
            .file(command.bootstrap_data.expose());
        self.run(step.cleared(&clearance, authority)).await.map(drop)
    }

    /// Puts a program on the server unless it is there, and returns the digest under which it is kept.
    async fn upload(&self, boot: &str, program: &Program, authority: &Authority) -> Result<String, SshError> {
        const STEP: &str = "upload";
        let contents = read_program(program).await.map_err(|cause| {
            self.error(SshFailure::BadSpec, STEP, format_args!("cannot read {}: {cause}", program.0.display()))
        })?;
        let digest = hex::encode(Sha256::digest(&contents));
        let step = || Step::new(STEP, &[include_str!("scripts/upload.sh")]).arguments([boot, &digest]).under(authority);
        if self.run(step()).await?.get("present").is_none() {
            self.run(step().arguments(["send"]).file(&contents).long()).await?;
        }
        Ok(digest)
    }
}

async fn read_program(Program(path): &Program) -> std::io::Result<Vec<u8>> {
    let file = tokio::fs::File::open(path).await?;
    let size = file.metadata().await?.len();
    if size > MAX_PROGRAM_MIB << 20 {
        return Err(std::io::Error::other(format!("it is larger than {MAX_PROGRAM_MIB} MiB")));
    }
    let mut contents = Vec::new();
    file.take(size).read_to_end(&mut contents).await?;
    Ok(contents)
}

fn token(token: Option<&SecretBytes>) -> Vec<u8> {
    trim_credential(&String::from_utf8_lossy(token.map_or_default(SecretBytes::expose))).into()
}

/// The user's script, and after it the seeding of cloud-init, which a script that exits therefore prevents.
fn post_install_script(install: &Install) -> String {
    let own = String::from_utf8_lossy(install.post_install_script.expose());
    let own = own.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let interpreter = if own.starts_with(INTERPRETER) { String::new() } else { format!("{INTERPRETER}\n") };
    let meta_data = BASE64_STANDARD.encode(format!("local-hostname: {}\n", install.hostname.trim()));
    let user_data = BASE64_STANDARD.encode(install.bootstrap_data.expose());
    // Tracing would copy the bootstrap data into the log, and exporting would make it too large to start a program.
    format!(
        "{interpreter}{own}\n\nset +avx\nherdsman_meta_data={meta_data}\nherdsman_user_data={user_data}\n{}",
        include_str!("scripts/seed.sh")
    )
}
