#!/bin/sh
# Builds, in the working directory, the tree that every idiom starts from.
set -eu
mkdir -p etc/conf.d log data/sub/deep releases/1/lib releases/2/lib current/static spool/new spool/cur backups cache empty
printf 'port = 80\nworkers = 2\n' >etc/app.conf
echo 'a = 1' >etc/conf.d/10-a.conf
echo secret >etc/key
chmod 600 etc/key
seq 1 200 >log/app.log
seq 1 50 >log/app.log.1
for name in a b sub/c sub/deep/d; do echo "data $name" >"data/$name"; done
echo frozen >data/readonly
chmod 444 data/readonly
ln -s sub/c data/shortcut
for n in 1 2; do
	echo "version $n" >"releases/$n/VERSION"
	echo "library $n" >"releases/$n/lib/code"
done
ln -s releases/1 live
echo 'version 0' >current/VERSION
echo logo >current/static/logo
for n in 1 2 3; do echo "message $n" >"spool/new/$n"; done
cp -a data backups/daily.0
echo shared >cache/one
ln cache/one cache/two
find . -exec touch -h -d '2020-01-02 03:04:05' {} +
