//! Near misses among names.

/// A hint for a name that is not among the `known`: the nearest one, or else the choices.
pub fn did_you_mean<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 24;
    let known: Vec<S> = known.into_iter().collect();
    // No real name is this long, and comparing is quadratic.
    let name = name.chars().take(64).collect::<String>().to_lowercase();
    let likeness =
        |other: &S| strsim::normalized_damerau_levenshtein(&name, &other.as_ref().to_lowercase());
    let nearest =
        known.iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => "there are none here".to_owned(),
        Some((likeness, nearest)) if likeness >= 0.5 => {
            format!("did you mean `{}`?", nearest.as_ref())
        }
        Some(_) => {
            let names: Vec<_> =
                known.iter().take(MOST_LISTED).map(|name| format!("`{}`", name.as_ref())).collect();
            let more = if known.len() > MOST_LISTED { " and more" } else { "" };
            format!("choose from {}{more}", names.join(", "))
        }
    }
}
