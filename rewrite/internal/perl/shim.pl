# Sends a rewritten Perl file's paths into the sandbox, and records what they were.
# legate names the package after the sandbox, and ends this file with a call of configure.
# No module is loaded up front, not even a pragma: the subject must find %INC as it left it.
package LEGATE;

my ($sandbox, $mirror, $evidence, $exit_lost, @targets, @replaced, %recorded);

# Each target is [destination, spellings of the live path...].
sub configure { ($sandbox, $mirror, $evidence, $exit_lost, @targets) = @_; return 1 }

# The rewritten code calls the following with a site, such as 'b0': its kind and its target's index.

sub one {
    my ($site, $value) = @_;
    local ($!, $@, $_, $SIG{__DIE__});
    return empty($site, $value) unless ref $value || $value;
    return object($site, $value) if ref $value;
    return opaque($site, 'glob', $value) if ref \$value eq 'GLOB';
    return opaque($site, 'number', $value) if "$value" =~ /\A-?[0-9]+(?:\.[0-9]+)?\z/;
    return text($site, $value);
}

sub nth {
    my ($site, $position, @values) = @_;
    $values[$position] = one($site, $values[$position]) if $position < @values;
    return @values[0 .. $#values];
}

sub only {
    my ($site, @values) = @_;
    opaque($site, 'list') if @values > 1;
    return @values == 1 ? one($site, $values[0]) : @values[0 .. $#values];
}

# every returns a loop's list, in which the values that stay are still aliases.
sub every {
    my $site = shift;
    for my $i (0 .. $#_) {
        my $new = one($site, $_[$i]);
        splice @_, $i, 1, $new if $new && "$new" ne "$_[$i]";
    }
    return \@_;
}

# opened takes the second argument of open: a mode, then a path.
sub opened {
    my ($site, $value) = @_;
    $value =~ /\A([+<>\s]*).*?(\s*)\z/s;
    my ($mode, $blanks) = ($1, $2);
    return $mode . one($site, substr $value, length $mode, length($value) - length($mode . $blanks)) . $blanks;
}

# slot stands in for a variable on the left of an operator, and redirects what is stored in it.
sub slot : lvalue {
    tie my $slot, __PACKAGE__, $_[0], \$_[1];
    $slot;
}

# fallback is a slot for ||= and //=, which may keep a value that came from code that was not rewritten.
sub fallback : lvalue {
    my $new = one('r' . substr($_[0], 1), $_[1]);
    $_[1] = $new if $new && "$new" ne "$_[1]";
    slot($_[0], $_[1]);
}

sub TIESCALAR { my $class = shift; return bless [@_], $class }
sub FETCH     { return ${ $_[0][1] } }
sub STORE     { return ${ $_[0][1] } = one($_[0][0], $_[1]) }

sub object {
    my ($site, $value) = @_;
    my $class = ref $value;
    my $is    = sub { grep { UNIVERSAL::isa($value, $_) } @_ };
    my $url   = $is->('URI::file');
    my $path  = eval { $url ? $value->file : "$value" };
    my $known = $is->(qw(Path::Tiny Path::Class::Entity Mojo::File));
    return opaque($site, $class, $value) if !$path || !$known && ($path !~ m{\A/} || $is->('IO::Handle'));

    my $moved = text($site, $path);
    return $value if $moved eq $path;
    my $new = eval { $class->new($moved) };
    return $new if ref $new && ($url ? $new->file : "$new") eq $moved;
    return lose("cannot make a $class for $moved; assign the path as a string");
}

sub text {
    my ($site, $value) = @_;
    my $path = $value;
    my $wide = utf8::is_utf8($path);
    utf8::encode($path) if $wide;
    my $newline = $path =~ s/\n\z// ? "\n" : '';
    return empty($site, $value) if $path eq '';

    record($site, base($path), $path);
    my $moved = destination($site, $path);
    return $value unless defined $moved;
    ($moved) = $moved =~ /\A(.*)\z/s;    # untainted, as the working directory is not
    $moved .= '/' if $path =~ m{/\z};
    utf8::decode($moved) if $wide;
    return $moved . $newline . substr($value, 0, 0);    # as tainted as the original
}

# destination returns where a path moves to, or undef if it stays.
sub destination {
    my ($site, $path) = @_;
    my ($kind, $target) = (substr($site, 0, 1), substr($site, 1));
    my ($dest, @live) = @{ $targets[$target] };

    # A path that is built in steps goes on from the value that was last replaced.
    my $resumed = $kind eq 'r' && defined $replaced[$target] && $path =~ s/\Q$dest\E/$replaced[$target]/;
    $replaced[$target] = undef if $kind ne 'l';
    my $clean = absolute($path);
    return $resumed ? $clean : undef if defined under($clean, $dest);

    my $mirrored = under($clean, $mirror) // $clean;
    for my $live (@live) {
        my $suffix = under($mirrored, $live);
        return $dest . $suffix if defined $suffix;
    }
    return $resumed ? $clean : undef if defined under($clean, $sandbox);
    $replaced[$target] = $path if $kind ne 'l';
    return $dest;
}

sub under {
    my ($path, $dir) = @_;
    return index("$path/", "$dir/") == 0 ? substr($path, length $dir) : undef;
}

sub at_home { return length $ENV{HOME} && defined under($_[0], '~') }

# base returns the folder that a path starts from: none, the home folder or the working directory.
sub base { return $_[0] =~ m{\A/} ? '' : at_home($_[0]) ? $ENV{HOME} : cwd() }

sub absolute {
    my ($path) = @_;
    $path = base($path) . '/' . substr($path, at_home($path) ? 1 : 0);
    my @parts;
    for my $part (split m{/}, $path) {
        if    ($part eq '..')               { pop @parts }
        elsif ($part ne '.' && $part ne '') { push @parts, $part }
    }
    return '/' . join '/', @parts;
}

sub cwd {
    my $cwd = CORE::readlink('/proc/self/cwd') // eval { require Cwd; Cwd::getcwd() };
    return $cwd // lose('cannot find the working directory');
}

sub empty {
    my ($site, $value) = @_;
    $replaced[ substr $site, 1 ] = undef;
    record($site, '', '');
    return $value;
}

sub opaque {
    my ($site, $type, $value) = @_;
    utf8::encode($type);
    record('x' . substr($site, 1), '', $type);
    return $value;
}

sub record {
    my $record = join '', map { s/\0/\\0/gr . "\0" } @_;
    return if $recorded{$record}++;
    local $!;
    CORE::open(my $file, '>>:unix', $evidence) or lose("cannot record a path in $evidence: $!");
    (CORE::syswrite($file, $record) // -1) == length $record && CORE::close($file)
        or lose("cannot record a path in $evidence: $!");
    return;
}

# lose ends the process past every eval and END block.
sub lose {
    my ($message) = @_;
    CORE::open(my $stderr, '>&=', 2);
    CORE::syswrite($stderr, "legate: $message\n") if defined CORE::fileno($stderr);
    eval { require POSIX; POSIX::_exit($exit_lost) };
    CORE::kill('KILL', $$);
}
