; The work-item functions. Each array has a fourth element, the answer for any axis beyond the third.

define i64 @clgdb.axis_offset(i64 %field, i32 %axis) alwaysinline {
  %wide = zext i32 %axis to i64
  %index = call i64 @llvm.umin.i64(i64 %wide, i64 3)
  %bytes = shl i64 %index, 3
  %offset = add i64 %field, %bytes
  ret i64 %offset
}

define i64 @clgdb.by_axis(i64 %field, i32 %axis) alwaysinline {
  %offset = call i64 @clgdb.axis_offset(i64 %field, i32 %axis)
  %value = call i64 @clgdb.group_word(i64 %offset)
  ret i64 %value
}

define i32 @_Z12get_work_dimv() alwaysinline {
  %word = call i64 @clgdb.group_word(i64 ${Group.dimensions})
  %value = trunc i64 %word to i32
  ret i32 %value
}

define i64 @_Z12get_local_idj(i32 %axis) alwaysinline {
  %item = call ptr @__clgdb_item()
  %offset = call i64 @clgdb.axis_offset(i64 ${Item.local_id}, i32 %axis)
  %place = getelementptr i8, ptr %item, i64 %offset
  %value = load i64, ptr %place
  ret i64 %value
}

define i64 @_Z13get_global_idj(i32 %axis) alwaysinline {
  %origin = call i64 @clgdb.by_axis(i64 ${Group.origin}, i32 %axis)
  %local = call i64 @_Z12get_local_idj(i32 %axis)
  %value = add i64 %origin, %local
  ret i64 %value
}

define i64 @_Z19get_local_linear_idv() alwaysinline {
  %item = call ptr @__clgdb_item()
  %place = getelementptr i8, ptr %item, i64 ${Item.index}
  %value = load i64, ptr %place
  ret i64 %value
}

define i64 @clgdb.linear_step(i64 %outer, i32 %axis) alwaysinline {
  %id = call i64 @_Z13get_global_idj(i32 %axis)
  %offset = call i64 @_Z17get_global_offsetj(i32 %axis)
  %size = call i64 @_Z15get_global_sizej(i32 %axis)
  %own = sub i64 %id, %offset
  %scaled = mul i64 %outer, %size
  %value = add i64 %scaled, %own
  ret i64 %value
}

define i64 @_Z20get_global_linear_idv() alwaysinline {
  %z = call i64 @clgdb.linear_step(i64 0, i32 2)
  %y = call i64 @clgdb.linear_step(i64 %z, i32 1)
  %x = call i64 @clgdb.linear_step(i64 %y, i32 0)
  ret i64 %x
}

define i32 @clgdb.volume(i64 %x, i64 %y, i64 %z) alwaysinline {
  %area = mul i64 %x, %y
  %volume = mul i64 %area, %z
  %value = trunc i64 %volume to i32
  ret i32 %value
}

define i32 @clgdb.group_size() alwaysinline {
  %x = call i64 @_Z14get_local_sizej(i32 0)
  %y = call i64 @_Z14get_local_sizej(i32 1)
  %z = call i64 @_Z14get_local_sizej(i32 2)
  %value = call i32 @clgdb.volume(i64 %x, i64 %y, i64 %z)
  ret i32 %value
}

define i32 @_Z22get_max_sub_group_sizev() alwaysinline {
  %word = call i64 @clgdb.group_word(i64 ${Group.sub_group_size})
  %value = trunc i64 %word to i32
  ret i32 %value
}

define i32 @clgdb.sub_groups_in(i32 %items) alwaysinline {
  %size = call i32 @_Z22get_max_sub_group_sizev()
  %last = sub i32 %items, 1
  %last_id = udiv i32 %last, %size
  %value = add i32 %last_id, 1
  ret i32 %value
}

define i32 @_Z18get_num_sub_groupsv() alwaysinline {
  %items = call i32 @clgdb.group_size()
  %value = call i32 @clgdb.sub_groups_in(i32 %items)
  ret i32 %value
}

define i32 @_Z27get_enqueued_num_sub_groupsv() alwaysinline {
  %x = call i64 @_Z23get_enqueued_local_sizej(i32 0)
  %y = call i64 @_Z23get_enqueued_local_sizej(i32 1)
  %z = call i64 @_Z23get_enqueued_local_sizej(i32 2)
  %items = call i32 @clgdb.volume(i64 %x, i64 %y, i64 %z)
  %value = call i32 @clgdb.sub_groups_in(i32 %items)
  ret i32 %value
}

define i32 @_Z16get_sub_group_idv() alwaysinline {
  %wide = call i64 @_Z19get_local_linear_idv()
  %index = trunc i64 %wide to i32
  %size = call i32 @_Z22get_max_sub_group_sizev()
  %value = udiv i32 %index, %size
  ret i32 %value
}

define i32 @_Z22get_sub_group_local_idv() alwaysinline {
  %wide = call i64 @_Z19get_local_linear_idv()
  %index = trunc i64 %wide to i32
  %size = call i32 @_Z22get_max_sub_group_sizev()
  %value = urem i32 %index, %size
  ret i32 %value
}

define i32 @_Z18get_sub_group_sizev() alwaysinline {
  %size = call i32 @_Z22get_max_sub_group_sizev()
  %id = call i32 @_Z16get_sub_group_idv()
  %items = call i32 @clgdb.group_size()
  %before = mul i32 %id, %size
  %left = sub i32 %items, %before
  %value = call i32 @llvm.umin.i32(i32 %left, i32 %size)
  ret i32 %value
}
