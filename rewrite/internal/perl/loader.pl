# Runs an import leg: perl loader.pl COPY PACKAGE CODE.

# This comes first so that the leg's code sees none of the variables below.
sub legate::run { eval $_[0]; die $@ if ref $@ || length $@ }

my ($copy, $package, $code, $loaded) = map { /\A(.*)\z/s } @ARGV[ 0 .. 2 ], $ENV{LEGATE_LOADED};    # untainted
@ARGV = ();

# FindBin needs $0 to lead to the copy, and "__FILE__ eq $0" must not hold.
my ($folder, $name) = $copy =~ m{\A(.*)/(.*)\z}s;
$0 = "$folder/./$name";
push @INC, $folder;

-f $copy && -r _ or die "legate: cannot read $copy\n";
do $copy;
die $@ if ref $@ || length $@;

open my $proof, '>', $loaded or die "legate: cannot write $loaded: $!\n";
syswrite $proof, '1' and close $proof or die "legate: cannot write $loaded: $!\n";

*{"${package}::subject"} = sub () { $package } unless defined &{"${package}::subject"};
legate::run("package $package; my \$subject = __PACKAGE__;\n#line 1 \"import\"\n$code\n;");
