//! Secrets that are typed or pasted at a prompt, on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;

use paxpay_sdk::{Payment, Phrase};
use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use tokio::io::AsyncReadExt;

use super::*;

/// What a command printed, and what it wrote to standard error.
struct Session {
    output: Value,
    said: String,
}

impl Office {
    /// Runs a command on a terminal, and types each of `pastes` at a prompt of its own. Nothing may be
    /// echoed or left for the shell, and the terminal must be as it was.
    async fn at_terminal(&self, arguments: &str, pastes: &[&str]) -> Session {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let mut keyboard = File::from(openpt(flags).unwrap());
        grantpt(&keyboard)
            .and_then(|()| unlockpt(&keyboard))
            .unwrap();
        let terminal = File::from(ioctl_tiocgptpeer(&keyboard, flags).unwrap());
        let mut command = self.live.shell.paxpay(arguments);
        command.stdin(terminal.try_clone().unwrap());
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stderr, mut said) = (child.stderr.take().unwrap(), String::new());
        for paste in pastes {
            let start = said.len();
            while !said[start..].ends_with(": ") {
                said.push(stderr.read_u8().await.unwrap().into());
            }
            keyboard.write_all(paste.as_bytes()).unwrap();
        }
        stderr.read_to_string(&mut said).await.unwrap();
        let output = child.wait_with_output().await.unwrap();

        let mut modes = tcgetattr(&terminal).unwrap();
        assert!(
            modes
                .local_modes
                .contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG)
        );
        // In this mode half a line counts as waiting too.
        modes.local_modes -= LocalModes::ICANON;
        tcsetattr(&terminal, OptionalActions::Now, &modes).unwrap();
        assert_eq!(rustix::io::ioctl_fionread(&terminal).unwrap(), 0);
        drop((command, terminal));
        let mut echoed = Vec::new();
        drop(keyboard.read_to_end(&mut echoed));
        assert!(echoed.is_empty());
        let output = serde_json::from_slice(&output.stdout).unwrap();
        Session { output, said }
    }

    async fn restore(&self, pastes: &[&str]) -> Session {
        let folder = rand::random::<u64>();
        let command = format!("wallet --dir {folder} restore --network net/network.toml");
        self.at_terminal(&command, pastes).await
    }
}

#[tokio::test]
async fn f12_and_f23_a_phrase_is_read_whole_however_it_is_laid_out() {
    let office = Office::open().await;
    let phrase = office.alice.phrase().unwrap().words();
    let words: Vec<_> = phrase.split(' ').collect();
    let (first, second) = (words[..12].join(" ") + "\r", words[12..].join(" ") + "\r");
    let card_line = |row: usize| {
        format!(
            "{:>2}. {:<9} {}. {}\r\n",
            row + 1,
            words[row],
            row + 13,
            words[row + 12]
        )
    };
    let card: String = (0..12).map(card_line).collect();
    let cut: String = words
        .iter()
        .map(|word| format!("{word:.4} ").to_uppercase())
        .collect();
    for pastes in [
        vec![&*format!("{first}{second}")],
        vec![&first, &second],
        vec![&card],
        vec![&format!("x\u{7f}\u{1b}[200~{cut}\u{1b}[201~\n")],
        vec![&format!(
            "My secret phrase:\n{first}\n{second}\nKeep it safe"
        )],
    ] {
        let restored = office.restore(&pastes).await;
        assert_eq!(
            restored.output["available"], "5000.00",
            "{}",
            restored.output
        );
        assert!(restored.output["warning"].is_null());
    }
    let misnumbered = card.replace("14.", "41.").parse::<Phrase>();
    assert!(
        misnumbered
            .unwrap_err()
            .to_string()
            .contains("none has the number 14")
    );
    let interrupted = office.restore(&[&first, "\u{3}rest"]).await;
    assert_eq!(interrupted.output["error"]["code"], "invalid_input");
}

#[tokio::test]
async fn f12_a_short_phrase_that_passes_its_checksum_comes_with_a_warning() {
    let office = Office::open().await;
    let short = format!("{}about\r", "abandon ".repeat(11));
    let restored = office.restore(&[&short, "\r"]).await;
    assert!(restored.said.contains("warning: this phrase has 12 words"));
    assert!(restored.output["warning"].is_string());
}

#[tokio::test]
async fn f22_a_token_may_be_wrapped_at_the_prompt() {
    let office = Office::open().await;
    let bob = office.live.wallet("bob").await;
    let token = pay(&office.alice, Payment::to(bob.address(), amount("1")))
        .await
        .token
        .unwrap();
    let (start, end) = token.split_at(76);
    for pastes in [
        vec![&*format!("{start}\r\n{end}\r\nRegards")],
        vec![&format!("{start}\r"), &format!("{end}\r")],
    ] {
        let received = office
            .at_terminal("wallet --dir bob receive -", &pastes)
            .await;
        assert_eq!(received.output["amount"], "1.00", "{}", received.output);
    }
}
