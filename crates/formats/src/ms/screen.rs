//! What the library takes on trust in a table's files, checked before it acts on it.
//!
//! It reserves memory for any count that a file states, and a failed reservation ends the program. So each count is
//! first compared with the bytes that there are.

use std::error::Error;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use casacure::aipsio::Reader;
use casacure::record::{DataType, TableRecord};
use casacure::{ColumnKind, DataManagerBlob, TableDat, ssm};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// The header of a file of buckets.
const HEADER_BYTES: usize = 512;
const MAX_AXES: u32 = 32;

/// Checks the files of the table in a folder, and gives their size.
pub(super) fn table(folder: &Path) -> std::result::Result<u64, String> {
    let bytes = size(folder).map_err(|error| error.to_string())?;
    let in_file = |name: &str| {
        let name = name.to_owned();
        move |error| format!("{name} is missing or damaged ({error})")
    };
    let dat = description(&folder.join("table.dat"), bytes).map_err(in_file("table.dat"))?;
    for manager in &dat.column_set.data_managers {
        let name = format!("table.f{}", manager.sequence_nr);
        let (path, big_endian) = (folder.join(&name), dat.header.big_endian);
        let columns = dat.column_set.columns.iter().filter(|column| column.data_manager_seq == manager.sequence_nr);
        match manager.type_name.as_str() {
            "StandardStMan" => standard(&path, big_endian),
            "IncrementalStMan" => incremental(&path, big_endian, columns.count()),
            "TiledColumnStMan" | "TiledShapeStMan" | "TiledCellStMan" => tiled(&path, bytes),
            _ => Ok(()),
        }
        .map_err(in_file(&name))?;
    }
    Ok(bytes)
}

/// Checks the strings and arrays that some cells of a column refer to, in a table of this size.
pub(super) fn cells(table: &casacure::Table, column: usize, rows: Range<usize>, bytes: u64) -> Result {
    let (description, (manager, place)) = (&table.dat.desc.columns[column], table.column_manager(column));
    let file = table.ssm_files.iter().find(|file| file.0 == manager);
    let blob = table.dat.column_set.data_managers.iter().find(|found| found.sequence_nr == manager);
    let (Some((_, file)), Some(DataManagerBlob::StandardStMan(layout))) = (file, blob.map(|found| &found.blob)) else {
        return Ok(());
    };
    let (index, offset) =
        layout.col_index_map.get(place).zip(layout.column_offset.get(place)).ok_or("it has no place")?;
    let cell = |row: usize, size| file.cell_bytes(*index as usize, *offset, row as u64, size).map(|cell| cell.0);
    let (is_array, big_endian) = (matches!(description.kind, ColumnKind::Array), file.header.big_endian);
    if description.data_type == DataType::String {
        ensure(!is_array, "it is not of the standard type")?;
        for row in rows.filter(|_| description.max_length <= 0) {
            within(reader(&cell(row, 12)?[8..], big_endian).read_u32()?, bytes)?;
        }
    } else if is_array && !(ssm::is_direct_array(description) && file.direct_cells_inline(layout, place, description)) {
        let arrays = file.f0i().unwrap_or_default();
        for row in rows {
            let start = reader(cell(row, 8)?, big_endian).read_u64()? as usize;
            if start != 0 {
                // Later versions count an array's references before its axes.
                let skipped = if reader(arrays, big_endian).read_u32()? > 0 { 4 } else { 0 };
                let mut shape = reader(arrays, big_endian);
                shape.skip(start.saturating_add(skipped))?;
                let axes = within(shape.read_u32()?, MAX_AXES.into())?;
                check_shape(
                    &(0..axes).map(|_| shape.read_u32().map(i64::from)).collect::<std::result::Result<Vec<_>, _>>()?,
                    bytes,
                )?;
            }
        }
    }
    Ok(())
}

fn size(folder: &Path) -> std::io::Result<u64> {
    fs::read_dir(folder)?.map(|entry| Ok(fs::metadata(entry?.path()).map_or(0, |found| found.len()))).sum()
}

fn description(path: &Path, table_bytes: u64) -> Result<TableDat> {
    let bytes = fs::read(path)?;
    let kind = casacure::parse_table_header(&bytes)?.kind;
    ensure(kind == "PlainTable", &format!("it is a {kind}"))?;
    check_lists(&bytes, true)?;

    let mut input = Reader::new(&bytes);
    let version = input.read_object_start(true)?.version;
    input.skip(if version == 2 { 8 } else { 12 })?;
    input.read_opaque()?;
    let rest = &bytes[input.position()..];
    let version = input.read_object_start(false)?.version;
    (0..3).try_for_each(|_| input.read_opaque().map(drop))?;
    (0..if version == 1 { 1 } else { 2 }).try_for_each(|_| TableRecord::read(&mut input).map(drop))?;
    within(input.read_u32()?, bytes.len() as u64)?;

    let mut input = Reader::new(rest);
    let columns = casacure::parse_table_desc(&mut input)?.columns;
    columns
        .iter()
        .filter_map(|column| column.shape.as_deref())
        .try_for_each(|shape| check_shape(shape, table_bytes))?;
    let skipped = match input.read_i32()? {
        0.. => 4,
        -2..0 => 8,
        _ => 20,
    };
    input.skip(skipped)?;
    within(input.read_u32()?, bytes.len() as u64)?;
    Ok(casacure::parse_table_dat(&bytes)?)
}

/// The header of a file of buckets, from the size of a bucket on. From the version `flagged`, its byte order comes first.
fn bucket_header(bytes: &[u8], big_endian: bool, flagged: u32) -> Result<Reader<'_>> {
    let mut input = reader(bytes, big_endian);
    let version = input.read_object_start(true)?.version;
    input.skip(usize::from(version >= flagged))?;
    Ok(input)
}

/// The file holds whole columns, so only its header and its index are read.
fn standard(path: &Path, big_endian: bool) -> Result {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut read = |start: u64, length: u64| -> Result<Vec<u8>> {
        let mut bytes = vec![0; within(length, size.saturating_sub(start))? as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    let header = read(0, HEADER_BYTES as u64)?;
    let mut input = bucket_header(&header, big_endian, 3)?;
    let mut words = [0; 11];
    words.iter_mut().try_for_each(|word| input.read_u32().map(|found| *word = u64::from(found)))?;
    let [bucket_bytes, .., index_buckets, mut bucket, offset, _, index_bytes, indices] = words;
    let start = if (1..1 << 31).contains(&offset) { offset } else { 8 };
    ensure(bucket_bytes > start.max(16), "its buckets are too small")?;
    within(indices, within(index_bytes, size)?)?;

    let mut index = Vec::new();
    for _ in 0..within(index_buckets, size / bucket_bytes)? {
        let bytes = read(HEADER_BYTES as u64 + bucket * bucket_bytes, bucket_bytes)?;
        index.extend(&bytes[start as usize..]);
        let Ok(next) = Reader::new(&bytes[4..]).read_i32()?.try_into() else { break };
        bucket = next;
    }
    check_lists(&index[..index.len().min(index_bytes as usize)], big_endian)
}

fn incremental(path: &Path, big_endian: bool, columns: usize) -> Result {
    let bytes = fs::read(path)?;
    let mut input = bucket_header(&bytes, big_endian, 5)?;
    let (bucket_bytes, count) = (input.read_u32()? as usize, input.read_u32()? as usize);
    let parts = bytes.get(HEADER_BYTES..).and_then(|rest| rest.split_at_checked(bucket_bytes * count));
    let (buckets, index) = parts.filter(|_| bucket_bytes > 0).ok_or("it is too short for its buckets")?;
    check_lists(index, big_endian)?;
    // Buckets that have been freed hold no lists.
    let used = casacure::IsmFile::parse(&bytes, big_endian)?.index.bucket_numbers;
    for number in used {
        let bucket = buckets.chunks(bucket_bytes).nth(number as usize).ok_or("it lacks a bucket")?;
        let start = reader(bucket, big_endian).read_u32()?;
        let mut input = reader(bucket, big_endian);
        input.skip(start as usize & 0x0fff_ffff)?;
        for _ in 0..columns {
            let changes = input.read_u32()? as usize;
            input.skip(changes * if start >> 28 == 0 { 8 } else { 12 })?;
        }
    }
    Ok(())
}

fn tiled(path: &Path, table_bytes: u64) -> Result {
    let bytes = fs::read(path)?;
    check_lists(&bytes, true)?;
    let mut input = Reader::new(&bytes);
    if input.read_object_start(true)?.type_name != "TiledShapeStMan" {
        input.read_iposition()?;
    }
    let version = input.read_object_start(false)?.version;
    let number = |input: &mut Reader, wide: bool| if wide { input.read_u64() } else { input.read_u32().map(u64::from) };
    input.skip(usize::from(version >= 2) + 4)?;
    number(&mut input, version >= 3)?;
    let columns = input.read_u32()? as usize;
    input.skip(4 * columns)?;
    input.read_opaque()?;
    input.skip(8)?;
    for _ in 0..number(&mut input, version >= 3)? {
        if input.read_bool()? {
            let wide = input.read_u32()? >= 2;
            input.skip(4)?;
            number(&mut input, wide)?;
        }
    }
    for _ in 0..number(&mut input, version >= 3)? {
        let wide = input.read_u32()? != 1;
        let (start, record) = (input.position(), input.read_object_start(false)?);
        input.skip((start + record.length as usize).checked_sub(input.position()).ok_or("a record is too short")?)?;
        input.skip(5)?;
        (0..2).try_for_each(|_| input.read_iposition().map(drop))?;
        input.skip(4)?;
        number(&mut input, wide)?;
    }
    let cubes = casacure::tsm::parse_header(&bytes)?.cubes;
    cubes.iter().try_for_each(|cube| {
        ensure(cube.tile_shape.iter().all(|&length| length < 1 << 31), "its tiles are too large")?;
        check_shape(&cube.cube_shape, table_bytes)
    })
}

/// Each list in casacore's streams follows its type's name and a version, and starts with its length.
fn check_lists(bytes: &[u8], big_endian: bool) -> Result {
    for (at, _) in bytes.iter().enumerate().skip(4).filter(|(_, byte)| matches!(byte, b'A' | b'B' | b'I' | b'R')) {
        let mut input = reader(&bytes[at - 4..], big_endian);
        let name = input.read_opaque().unwrap_or_default();
        let is_array = name == b"Array" || name.starts_with(b"Array<");
        if !is_array && !matches!(name, b"Block" | b"IPosition" | b"RecordDesc") {
            continue;
        }
        let (version, length) = (input.read_u32()?, within(input.read_u32()?, bytes.len() as u64)? as usize);
        if is_array {
            // That was the number of axes. Early versions give each an origin as well as a length.
            input.skip(length * if version < 3 { 8 } else { 4 })?;
            within(input.read_u32()?, 8 * bytes.len() as u64)?;
        }
    }
    Ok(())
}

/// An element takes at least one bit.
fn check_shape(shape: &[i64], table_bytes: u64) -> Result {
    let elements = shape.iter().fold(1, |count: u64, &length| count.saturating_mul(length.max(1) as u64));
    within(elements, 8 * table_bytes).map(drop)
}

fn within<T: Into<u64> + Copy>(count: T, most: u64) -> Result<T> {
    if count.into() > most {
        Err(format!("there is no room for a count of {}", count.into()).into())
    } else {
        Ok(count)
    }
}

fn ensure(holds: bool, fault: &str) -> Result {
    if holds { Ok(()) } else { Err(fault.into()) }
}

fn reader(bytes: &[u8], big_endian: bool) -> Reader<'_> {
    if big_endian { Reader::new(bytes) } else { Reader::new_le(bytes) }
}
